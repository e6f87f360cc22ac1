from tests.conftest import cpu_variant  # noqa: F401
