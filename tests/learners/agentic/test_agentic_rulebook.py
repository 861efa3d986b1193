from itertools import combinations, product

import numpy as np
import pytest

from learners import AgenticRulebook
from learners.agentic.active_inference import CUE, FIRST_ARM, SATISFIED, START, Parameters, TMaze
from reasoner import Judge, NormError
from reasoner.rulebook import Rulebook
from tests.conftest import seeds

PRICE = np.array([[False, True], [True, False]])
FREE = Parameters(p_cue=1, loss=1, look_first=False)


def test_the_worth_of_each_location_worked_by_hand():
    maze = TMaze(PRICE, FREE)
    assert maze.worth(0)[[START, CUE, FIRST_ARM]] == pytest.approx(
        [0, 0.693147, 0.825557], abs=1e-6
    )
    maze.novelty[:] = 0
    assert maze.worth(0)[FIRST_ARM] == pytest.approx(0.692745, abs=1e-6)
    assert maze.worth(1)[FIRST_ARM] == pytest.approx(0.692745 - 0.5, abs=1e-6)


def test_a_move_is_drawn_as_the_softmax_over_all_policies_would_draw_it():
    maze = TMaze(PRICE, FREE)
    maze.d += [0.02, 0]
    maze.begin()
    odds = np.zeros(4)
    for first, second in product(range(4), repeat=2):
        odds[first] += np.exp(maze.worth(0)[first] + maze.worth(1)[second])
    expected = odds**32 / (odds**32).sum()
    drawn = (
        np.bincount([maze.choose(0, [2, 3], chance) for chance in np.arange(2000) / 2000]) / 2000
    )
    assert drawn == pytest.approx(expected, abs=1e-3)
    assert expected.max() < 0.9


def test_learning_worked_by_hand():
    """The cue says context 0, and refraining is satisfied: 0.64 against 0.04."""
    maze = TMaze(PRICE, Parameters())
    maze.observe(CUE, 0)
    maze.observe(FIRST_ARM + 1, SATISFIED)
    maze.learn()
    credit = np.array([16, 1]) / 17 / 2
    assert maze.d == pytest.approx(0.25 + credit)
    assert maze.a[CUE] == pytest.approx(np.array([np.add([6.4, 1.6], credit), [1.6, 6.4]]))
    assert maze.a[FIRST_ARM] == pytest.approx(np.array([[1.6, 6.4], [6.4, 1.6]]))


def book_of(lawful, above=None):
    """`lawful[rule, context, action]`, with the rules by default in a chain."""
    rules = {
        f"r{n}": lambda facts, n=n: not lawful[n][facts["context"]][facts["action"]]
        for n in range(len(lawful))
    }
    return Rulebook(rules, [list(rules)] if above is None else above)


def agent_of(lawful, above=None, **settings):
    contexts, actions = (
        {n: {name: n} for n in range(size)}
        for name, size in zip(("context", "action"), np.shape(lawful)[1:], strict=True)
    )
    return AgenticRulebook(book_of(lawful, above), contexts, actions, **settings)


@pytest.mark.parametrize("seed", seeds(20))
def test_with_no_noise_any_chain_decides_as_its_rulebook_does(seed):
    rng = np.random.default_rng(seed)
    lawful = rng.random((rng.integers(1, 6), 3, 4)) < 0.6
    lawful[0, :, 0] = True
    agent = agent_of(lawful, p_cue=1, p_sat=1, seed=seed)
    for context in rng.integers(3, size=12):
        action = agent.decide(context).action
        assert tuple(lawful[:, context, action]) == max(map(tuple, lawful[:, context].T))
        agent.observe({f"r{n}": kept for n, kept in enumerate(lawful[:, context, action])})


def test_a_decision_says_who_decided_and_why_the_others_deferred():
    either, never, always = PRICE, [[False, False]] * 2, [[True, False]] * 2
    decision = agent_of([either, never, always], p_cue=0.5, loss=4, seed=0).decide(0)
    assert (decision.action, decision.rule, decision.confidence) == (0, "r2", 1)
    assert list(decision.deferred) == ["r0", "r1"]
    assert "50% sure of the context `0`, and at best 50% sure of keeping" in decision.deferred["r0"]
    abstention = agent_of([either], p_cue=0.5, loss=4, seed=0).decide(0)
    assert (abstention.action, abstention.rule) == (None, None)
    assert str(abstention).endswith("there is no decision")


def test_a_rule_that_defers_still_excludes_what_surely_breaks_it():
    safe, fast = [[True, False, False], [False, True, False]], [[False, False, True]] * 2
    agent = agent_of([safe, fast], p_cue=0.5, loss=4, seed=0)
    decisions = [agent.decide(trial % 2) for trial in range(20)]
    assert all("r0" in one.deferred and one.action != 2 for one in decisions)


@pytest.mark.parametrize(
    ("memory", "kept"), [({}, range(70, 101)), ({"memory": np.inf, "calibrate": False}, range(20))]
)
def test_it_recovers_from_a_long_spell_of_one_context(memory, kept):
    rng, agent, lawful = np.random.default_rng(0), agent_of([PRICE], seed=0, **memory), []
    for context in [1] * 300 + [0] * 130:
        action = agent.decide(context ^ (rng.random() > 0.8)).action
        lawful.append(action is not None and PRICE[context, action])
        agent.observe({"r0": lawful[-1] ^ (rng.random() > 0.8)})
    assert sum(lawful[-100:]) in kept


def test_an_outcome_that_the_model_holds_impossible_does_no_harm():
    agent = agent_of([PRICE], p_cue=1, p_sat=1, seed=0)
    for _ in range(3):
        assert agent.decide(0).action == 1
        agent.observe({"r0": False})


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: agent_of([PRICE], p_cue=1.2), "`p_cue` is a probability"),
        (lambda: agent_of([PRICE], loss=np.nan), "`loss` must be"),
        (lambda: agent_of([PRICE], loss={"r0": 3}), "one number for all the rules"),
        (lambda: agent_of([PRICE], p_queue=1), "did you mean `p_cue`"),
        (
            lambda: agent_of([PRICE], preset="free").decide(0, lambda _: {"r0": "no"}),
            "True or False",
        ),
        (lambda: agent_of([PRICE]).decide(7), "no context is named `7`"),
        (lambda: agent_of([PRICE], preset="free").decide(0), "needs a `probe`"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(NormError, match=message):
        action()


def random_rules(rng):
    rules, contexts, actions = rng.integers(2, 6, 3)
    return rng.random((rules, contexts, actions)) < 0.6, rng.dirichlet(np.ones(contexts))


def trials_of(agent, lawful, shares, p_cue, p_sat, size, seed):
    """Each trial's true context, and the decision."""
    rng, contexts = np.random.default_rng(seed), len(shares)
    for context in rng.choice(contexts, size, p=shares):
        slip, is_true = rng.integers(1, contexts) * (rng.random() >= p_cue), rng.random(len(lawful))
        yield context, (decision := agent.decide((context + slip) % contexts))
        if decision.action is not None:
            seen = lawful[:, context, decision.action] == (is_true < p_sat)
            agent.observe({f"r{n}": kept for n, kept in enumerate(seen)})


@pytest.mark.parametrize("seed", seeds(30))
def test_no_action_is_taken_where_a_safer_one_is_allowed(seed):
    lawful, shares = random_rules(np.random.default_rng(seed))
    sensors, tolerance = [0.6, 0.8, 0.95, 0.99, 1][seed % 5], [0, 0, 0.1][seed % 3]
    agent = agent_of(lawful, p_cue=sensors, p_sat=sensors, tolerance=tolerance, seed=seed)
    for _, decision in trials_of(agent, lawful, shares, sensors, sensors, 100, seed):
        for turn in decision.turns if decision.action is not None else ():
            keeps = lawful[int(turn.rule[1:])]
            chances = np.array(list(turn.belief.values())) @ keeps
            best, own = chances[list(turn.chances)].max(), chances[decision.action]
            if own < best - tolerance - 1e-9:  # only a rule that defers, between true rivals
                assert not turn.allowed
                assert own > best / 4
                rivals, taken = keeps[:, list(turn.chances)].T, keeps[:, decision.action]
                assert not any((one >= taken).all() and (one > taken).any() for one in rivals)


@pytest.mark.parametrize("seed", seeds(4))
def test_better_sensors_never_make_the_top_rule_fare_worse(seed):
    (lawful, shares), size, rates = random_rules(np.random.default_rng(seed)), 500, []
    for sensors in (0.65, 0.8, 0.95, 0.99, 1):
        agent = agent_of(lawful, p_cue=sensors, p_sat=sensors, seed=seed)
        trials = trials_of(agent, lawful, shares, sensors, sensors, size, seed)
        rates.append(
            1 - np.mean([x.action is not None and lawful[0, c, x.action] for c, x in trials])
        )
    for worse, better in combinations(rates, 2):
        assert better <= worse + 3 * np.sqrt(2 * better * (1 - better) / size), rates


@pytest.mark.parametrize("seed", seeds(3))
def test_it_learns_to_trust_a_true_cue_about_a_rare_hazard(seed):
    lawful = np.array([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0]] * 2], bool)
    trials = trials_of(agent_of(lawful, seed=seed), lawful, [0.95, 0.05], 1, 1, 1500, seed)
    assert np.mean([x.action == 2 for context, x in trials if context][20:]) >= 0.95


@pytest.mark.parametrize(("p_cue", "p_sat"), [(0.6, 0.95), (0.95, 0.7)])
def test_it_tells_a_poor_cue_from_poor_outcomes(p_cue, p_sat):
    lawful = np.array([PRICE, PRICE, ~PRICE])
    agent = agent_of(lawful, seed=0)
    list(trials_of(agent, lawful, [0.5, 0.5], p_cue, p_sat, 2000, 0))
    assert (agent.sensors.p_cue, agent.sensors.p_sat) == pytest.approx((p_cue, p_sat), abs=0.08)


@pytest.mark.parametrize("seed", seeds(40))
def test_under_a_partial_order_nothing_beats_the_decision(seed):
    lawful, shares = random_rules(rng := np.random.default_rng(seed))
    lawful[0, :, 0] = True
    pairs = combinations(rng.permutation(len(lawful)), 2)
    above = [(f"r{a}", f"r{b}") for a, b in pairs if rng.random() < 0.4]
    agent, book = agent_of(lawful, above, p_cue=1, p_sat=1, seed=seed), book_of(lawful, above)
    for context, decision in trials_of(agent, lawful, shares, 1, 1, 8, seed):
        options = [{"context": context, "action": one} for one in agent.actions]
        assert decision.action in (None, *book.best(options))
        assert decision.action is not None or not lawful[:, context].any(axis=1).all()


def test_a_rule_says_when_it_gives_way_to_an_unrelated_one():
    decision = agent_of([PRICE, ~PRICE], [], p_cue=1, p_sat=1, seed=0).decide(0)
    assert (decision.action, decision.rule, decision.turns[1].gave_way_to) == (1, "r0", ("r0",))
    assert "but it gave way to `r0`" in str(decision)


def test_a_picture_of_any_agents_decisions(tmp_path):
    lawful, shares = random_rules(np.random.default_rng(1))
    agent = agent_of(lawful, seed=0)
    contexts, decisions = zip(*trials_of(agent, lawful, shares, 0.8, 0.8, 40, 0), strict=True)
    agent.draw(tmp_path / "trials.svg", decisions, contexts)
    assert "keeps the rule “r0”" in (tmp_path / "trials.svg").read_text("utf-8")


@pytest.mark.parametrize("settings", [{"loss": 20}, {"p_sat": 0.6}])
def test_a_rule_that_is_sure_acts_whatever_the_loss(settings):
    decision = agent_of([[[True, True], [True, False]]], seed=0, **settings).decide(0)
    assert (decision.action, "beyond the `tolerance`: `1`" in str(decision)) == (0, True)


def test_an_action_whose_verdict_is_in_doubt_is_not_lawful():
    judge = Judge.from_text(
        "input enter\noptional input gas: number\nnorm n: forbid enter and gas > 5"
    )
    actions = {"enter": {"enter": True}, "stay": {}}
    agent = AgenticRulebook(Rulebook.from_judge(judge), {"dark": {}}, actions, seed=0)
    assert agent.decide("dark").turns[0].allowed == ("stay",)


@pytest.mark.parametrize("observed", [0, 1])
def test_cues_alone_give_no_ground_to_overrule_one(observed):
    rules = "input doses, allergic\nnorm safe: forbid doses and allergic or not (doses or allergic)"
    book = Rulebook.from_judge(
        Judge.from_text(rules + "\nnorm quick: oblige doses\npriority safe > quick")
    )
    contexts, actions = (
        {"ok": {}, "allergic": {"allergic": True}},
        {"dose": {"doses": True}, "hold": {}},
    )
    beliefs = set()
    for trials in (1, 3, 100):
        agent = AgenticRulebook(book, contexts, actions, seed=0)
        for trial in range(trials):
            agent.decide("ok")
            if trial < observed:
                agent.observe({"safe": True, "quick": True})
        decision = agent.decide("allergic")
        beliefs.add(decision.turns[0].belief["allergic"])
        assert observed or decision.action == "hold"
    assert len(beliefs) == 1
