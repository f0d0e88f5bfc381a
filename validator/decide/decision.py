"""Orders the attempts on a problem: for each budget, the proof strategies and then the search for a bug."""

from __future__ import annotations

from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from validator.core.check import check
from validator.core.clock import OutOfTime
from validator.core.obligations import NoRace, NoState, SameMemory
from validator.core.proofs import StagedProof
from validator.core.solver import Solver
from validator.decide.outcome import Obstacle, Outcome
from validator.frontends.problem import Depth, Problem
from validator.ir.analysis.termination import may_never_end
from validator.ir.link import Pair
from validator.limits import PATIENT, QUICK, QUICK_LENGTHS, THOROUGH, UNENDED_FUEL, Budget
from validator.prove.attempts import Correspondence, Disorder, Failure, Task
from validator.prove.strategies import STRATEGIES, Strategy

if TYPE_CHECKING:
    from validator.refute.search import Refuter


_COSTLY_TERMS = 5_000  # after an attempt that made so many, a look for a bug is cheaper than the next


def decide(problem: Problem, solver: Solver, solver_only: bool = False) -> Outcome:
    """With `solver_only`, a proof must hold with no rewriting too. Raises `InputError`."""
    decision = Decision(problem, solver, solver_only)
    try:
        return decision.finish()
    except OutOfTime as stop:
        return decision.stopped(stop)


class Decision:
    """The attempts on one problem. After `OutOfTime`, only `stopped` may be called."""

    def __init__(
        self, problem: Problem, solver: Solver, solver_only: bool, differing: frozenset[int] = frozenset()
    ) -> None:
        """`differing` has the original's lines in a loop that is known to differ from some state."""
        self._differing = differing
        self._problem, self._pair, self._solver = problem, problem.pair, solver
        self._exact: Problem | None = None
        self._solver_only = solver_only
        self._found = Outcome(problem)
        self._failure: Failure | None = None
        self._failed_with: tuple[Pair, Budget] | None = None
        self._paired: Correspondence = ()
        self._budgets = [QUICK, THOROUGH, PATIENT]
        self._emptiness = ""
        self._unkept_promise: Obstacle | None = None
        self._exhausted = False
        self._searched: set[Depth] = set()
        self._lengths: dict[int, tuple[Problem, Refuter]] = {}

    def advance(self) -> Outcome | None:
        """Spends the next budget. None if there is more to try."""
        budget = self._budgets.pop(0)
        if budget is QUICK and (obstacle := self._check_premises()):
            return self._outcome(obstacle)
        if self._pair.is_staged:
            self._judge_stages()
            return self._outcome(self._obstacle_to_proof())
        if budget is QUICK and self._refutes_by_aiming():
            return self._outcome(None)
        settled = self._spend(budget)
        if self._differing and not settled and self._search.cannot_run:
            cause = f"no run of the original was found that ends within {UNENDED_FUEL:,} instructions"
            return self._outcome(Obstacle(cause, "lower its constant counts, and compile it again"))
        if budget is QUICK:
            self._unkept_promise = self._check_promises()
        if settled or self._found.witness or not self._budgets:
            return self._outcome(self._unkept_promise or self._obstacle_to_proof())
        return None

    def finish(self) -> Outcome:
        return self.advance() or self.finish()

    def stopped(self, stop: OutOfTime) -> Outcome:
        # More time cannot help once every strategy has failed without z3 giving up.
        return self._outcome(Obstacle(stop.cause, "" if self._exhausted else stop.advice))

    def _judge_stages(self) -> None:
        """There is one rule, and it has no use for a larger budget."""
        for proof in (StagedProof(QUICK, with_arms=False), StagedProof(QUICK, with_arms=True)):
            failure, alias_facts, _ = check(self._pair, proof, self._solver)
            if failure is None:
                self._found = Outcome(self._problem, proof, alias_facts)
                return
            if not self._found.unsplit or isinstance(failure, (NoRace, NoState)):  # it got further
                self._found = self._found._replace(unsplit=failure)
        from validator.refute.races import staged_witness

        self._found = self._found._replace(witness=staged_witness(self._problem, self._solver))

    def _refutes_by_aiming(self) -> bool:
        problem = self._differing and not self._exact and self._runnable
        if problem and (witness := self._search.aimed(self._differing)):
            self._found = self._found._replace(problem=problem, witness=witness)
        return self._found.witness is not None

    def _check_premises(self) -> Obstacle | None:
        pair, solver = self._pair, self._solver
        may_not_end = may_never_end(pair)
        if may_not_end or pair.original.declarations.assumptions:
            from validator.decide import assumptions, ending

            if not assumptions.check_assumptions(pair, solver):
                return Obstacle("z3 cannot tell whether any state meets the assumptions", "simplify them")
            self._emptiness = ending.check_ending(pair, solver.clock) if may_not_end else ""
        return None

    def _obstacle_to_proof(self) -> Obstacle | None:
        proof = self._found.proof
        if proof is None:
            return None
        if self._emptiness:
            return Obstacle(self._emptiness, "check its divisors, and the assumptions")
        if self._rests_on_broken_promise():
            cause = (
                "no run was found that keeps `noalias` and meets the assumptions, so the claim may be empty"
            )
            return Obstacle(cause, "drop the `noalias`, or the assumption that makes the arrays overlap")
        if self._problem.doubt:
            return Obstacle(self._problem.doubt, "make the two files agree in this")
        if self._solver_only and self._problem.refute:
            return Obstacle("z3 alone cannot follow tiles", "leave out --solver-only")
        if self._solver_only and self._pair.is_staged:
            return Obstacle("z3 alone cannot follow stages", "leave out --solver-only")
        if self._solver_only and self._problem.instances:
            return Obstacle("z3 alone cannot follow vectors of every length", "leave out --solver-only")
        if self._solver_only and check(self._pair, proof, self._solver, plain=True).open:
            return Obstacle(
                "z3 alone does not confirm the proof that rewriting gave", "leave out --solver-only"
            )
        return None

    def _rests_on_broken_promise(self) -> bool:
        """A pointer that no assumption names can always lie apart from the others."""
        problem, pair = self._problem, self._problem.pair
        if not self._found.alias_facts or pair.assumed_places.isdisjoint(pair.original.declarations.noalias):
            return False
        from validator.decide.apartness import is_never_kept

        runnable = next(problem.instances(), problem) if problem.instances else problem
        return is_never_kept(runnable.pair, self._solver)

    def _outcome(self, obstacle: Obstacle | None) -> Outcome:
        found = self._found._replace(
            obstacle=obstacle, exact=self._exact, solver_gave_up=self._solver.gave_up
        )
        if found.problem is not self._problem:
            return found
        if found.proof or not self._failure:
            return found
        from validator.prove.gaps import gap_of

        return found._replace(gap=gap_of(self._failure), doubt=self._search.doubt if self._runnable else "")

    def _check_promises(self) -> Obstacle | None:
        """Right as its code may be, a pipelined file is wrong if what it tells later passes is false."""
        if self._found.witness or not self._problem.promises:
            return None
        from validator.refute.suspects import suspects

        if not (doubted := suspects(self._problem)) or not (problem := self._runnable):
            return None
        from validator.refute.lies import LieFinder

        finder = LieFinder(
            problem, doubted if problem is self._problem else suspects(problem), self._solver.clock
        )
        if witness := finder.search():
            self._found = self._found._replace(problem=problem, proof=None, witness=witness)
        elif cause := finder.untested():
            return Obstacle(cause, "correct or drop these memory operands")
        return None

    def _spend(self, budget: Budget) -> bool:
        """Whether the pair is proved or refuted within the budget."""
        if budget is PATIENT and not self._may_gain_by_patience():
            return False
        if budget is QUICK and self._front_end_refutes("glance"):
            return True
        failures: list[Failure] = []
        for strategy in STRATEGIES:
            if strategy.budget is budget:
                failures += filter(None, [self._try(strategy)])
                if self._found.proof or self._found.verdict == "invalid":
                    return True
                if self._is_in_vain():
                    break
        if self._problem.refute:
            return budget is QUICK and self._front_end_refutes("full")
        if self._problem.instances:
            return budget is not PATIENT and self._refutes_some_length(budget, failures)
        self._exhausted = budget is PATIENT or (budget is THOROUGH and not self._solver.gave_up)
        self._found = self._found._replace(witness=self._search.after(budget, failures))
        if self._found.witness:
            return True
        if self._search.unprovable:
            self._budgets.clear()
        elif self._search.outgrown:
            self._begin_again(self._search.more_exact())
        return False

    def _front_end_refutes(self, depth: Depth) -> bool:
        if self._problem.refute and not (self._searched & {depth, "full"} or self._found.refutation):
            self._searched.add(depth)
            refutation = self._problem.refute(self._pair, self._solver.clock.left, depth)
            self._found = self._found._replace(refutation=refutation)
        return self._found.refutation is not None

    def _may_gain_by_patience(self) -> bool:
        if self._differing:
            return False
        if not (self._solver.gave_up and self._problem.lifted and self._failure):
            return self._solver.gave_up
        from validator.prove.gaps import is_about_products

        return not is_about_products(self._failure)

    def _is_in_vain(self) -> bool:
        """Whether a run has shown that the pair, as it stands, has no proof."""
        searched = "_search" in vars(self) and not self._problem.instances
        return searched and (self._search.unprovable or self._search.outgrown)

    def _begin_again(self, exact: Problem) -> None:
        self._exact, self._pair, self._paired = exact, exact.pair, ()
        self._budgets = [QUICK, THOROUGH, PATIENT]
        self._exhausted = self._solver.gave_up = False

    def _try(self, strategy: Strategy) -> Failure | None:
        lacking = self._failure and self._failure.stuck.failure.obligation
        reordered = self._problem.has_no_buffers and isinstance(lacking, SameMemory)
        task = Task(
            self._pair,
            self._solver,
            strategy.budget,
            self._paired,
            self._refutes,
            reordered,
            self._differs_plainly,
        )
        attempt = strategy.attempt(task)
        if attempt is None:
            return None
        result, correspondence, followed = attempt
        if isinstance(result, Disorder):
            witness = self._search.at_sizes(result) if self._runnable is self._problem else None
            self._found = self._found._replace(witness=witness, disorder=result.failure.obligation)
            return None
        if isinstance(result, Failure):
            # The first failure of a budget is that of the strategy that suits best.
            if self._failed_with != (self._pair, strategy.budget):
                self._failure, self._failed_with = result, (self._pair, strategy.budget)
                self._found = self._found._replace(correspondence=correspondence, followed=followed)
            self._paired += correspondence
            if strategy.budget is QUICK and result.draft.terms.count > _COSTLY_TERMS:
                self._differs_plainly()
            return result
        judgement = check(self._pair, result, self._solver)
        if judgement.open is None:
            self._found = Outcome(
                self._problem, result, judgement.alias_facts, None, judgement.blocks, correspondence, followed
            )
        elif judgement.blocks:  # their conditions are all but necessary
            self._found = self._found._replace(blocks=judgement.blocks)
            self._refutes(True)
        return None

    def _refutes(self, dragging: bool) -> bool:
        """A glance for a bug while a proof is under way, and a full look if that drags on."""
        if self._problem.refute:
            return (
                self._front_end_refutes("full")
                if self._failure
                else dragging and self._front_end_refutes("brief")
            )
        failures = [self._failure] if self._failure else []
        if self._runnable and (witness := self._search.meanwhile(dragging, failures)):
            self._found = self._found._replace(problem=self._runnable, witness=witness)
        return self._found.witness is not None or self._is_in_vain()

    def _differs_plainly(self) -> bool:
        if self._runnable and not self._found.witness and (witness := self._search.plainly()):
            self._found = self._found._replace(problem=self._runnable, witness=witness)
        return self._found.witness is not None or self._is_in_vain()

    def _refutes_some_length(self, budget: Budget, failures: list[Failure]) -> bool:
        """Plain runs at the shortest lengths, and later at all. Last, the first gets a search of its own."""
        from validator.refute.search import Refuter

        assert self._problem.instances
        for instance in islice(self._problem.instances(), QUICK_LENGTHS if budget is QUICK else None):
            if instance.vector_bits not in self._lengths:
                self._lengths[instance.vector_bits] = instance, Refuter(instance, self._solver)
            problem, search = self._lengths[instance.vector_bits]
            if witness := search.meanwhile(True, failures):  # it takes only lines from a failure
                self._found = self._found._replace(problem=problem, witness=witness)
                return True
        if budget is THOROUGH and self._runnable:
            decision = Decision(self._runnable, self._solver, False)
            outcome = decision.advance() or decision.advance()
            self._found = outcome if outcome and outcome.witness else self._found
        return self._found.witness is not None

    @cached_property
    def _runnable(self) -> Problem | None:
        if self._problem.refute:
            return None
        return next(self._problem.instances(), None) if self._problem.instances else self._problem

    @cached_property
    def _search(self) -> Refuter:
        from validator.refute.search import Refuter

        return Refuter(self._runnable or self._problem, self._solver)
