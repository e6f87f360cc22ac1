"""Makes the Searcher that a call's options ask for."""

from functools import partial

from fastid.errors import InputError
from fastid.model.decision import USUAL, Judge, Target
from fastid.model.learned import Learned
from fastid.model.searcher import Searcher
from fastid.search.exact import check_engine
from fastid.search.prototypes import retriever_for
from fastid.store.snapshot import Snapshot


def judge_for(
    snapshot: Snapshot[Learned],
    target: Target = USUAL,
    *,
    budget: float | None = None,
    engine: str = "auto",
) -> Judge:
    check_engine(engine)
    learned = snapshot.learned
    if budget is not None:
        from fastid.training.budget import within_budget

        learned = within_budget(learned, snapshot.registry, budget, engine)
    return Judge(learned, snapshot.registry.n_records, target)


def searcher_for(
    snapshot: Snapshot[Learned],
    target: Target | Judge = USUAL,
    *,
    budget: float | None = None,
    engine: str = "auto",
    approximate: bool | int = False,
    threads: int | None = None,
) -> Searcher:
    if approximate is not False and budget is not None:
        raise InputError("A budget and the approximate search each limit the work. Ask for one of the two.")
    judge = target if isinstance(target, Judge) else judge_for(snapshot, target, budget=budget, engine=engine)
    learned, registry = judge.learned, snapshot.registry
    if approximate is False:
        retriever = retriever_for(learned.metric, registry, engine, threads)
    elif engine != "auto":
        raise InputError(f"The approximate search replaces the engine {engine!r}. Ask for one of the two.")
    else:
        from fastid.search.hashed import approximately

        retriever = approximately(learned.metric, registry, learned.limits, approximate, threads)
    searcher = Searcher.of(learned, retriever, judge.policy)
    if snapshot.head is not None:  # An index that keeps people has settled who is who.
        searcher = searcher._replace(copy_odds=0.0)
    if not snapshot.verdicts.marked:
        return searcher
    from fastid.index.marks import obeyed

    return searcher._replace(obey=partial(obeyed, snapshot.verdicts))
