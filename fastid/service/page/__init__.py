"""The clerk's page. Its files hold nothing about anyone: it asks the JSON interface, as any program does."""

from importlib.resources import files

from fastid.service.web import Access, Request, Route

_FILES = {
    "/review": ("review.html", "text/html"),
    "/review.css": ("review.css", "text/css"),
    "/review.js": ("review.js", "text/javascript"),
    "/show.js": ("show.js", "text/javascript"),
}


def routes() -> list[Route]:
    return [_route(path, name, media_type) for path, (name, media_type) in _FILES.items()]


def _route(path: str, name: str, media_type: str) -> Route:
    content = files(__name__).joinpath(name).read_bytes()

    async def answer(_: Request) -> bytes:
        return content

    return Route("GET", path, Access.OPEN, answer, media_type=f"{media_type}; charset=utf-8")
