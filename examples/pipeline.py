"""From data, to norms, to an agent that keeps them. Each step checks its own result.

python examples/pipeline.py [FOLDER]

It needs the `learn` and `graph` extras, and leaves its files and pictures in FOLDER.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import envs  # noqa: F401  (it registers the taxi)
from learners import NormativeAgent, certify, plan
from learners.aria import AriaClassifier
from reasoner import Judge
from reasoner.analysis import diff
from reasoner.gym import NormWrapper
from reasoner.rulebook import Rulebook

LAW = """\
input pavement, road, speeding, stop, has_passenger, delivered, near_parking, is_taxi
input morning, day, evening, night
assume (road or pavement) and not (road and pavement)

norm no_pavement "Keep off the pavement": forbid pavement
norm no_speeding "Keep to the speed limit": forbid speeding
norm no_stopping "Do not stop on the road": forbid stop when road
norm taxi_stop "A taxi may stop, but not in the morning": permit stop when is_taxi and not morning
taxi_stop attacks no_stopping

priority no_pavement > no_speeding > no_stopping
"""
# What the drivers go by. The learner never sees this.
CUSTOM = """
argument late when has_passenger and not morning
argument people_about when pavement
late attacks no_speeding
people_about attacks late
"""
COLOURS = {"slow": "#1a7f37", "excused": "#6b46c1", "violated": "#c62828"}

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pipeline")
folder.mkdir(parents=True, exist_ok=True)
(folder / "law.norm").write_text(LAW)
law, hidden = Judge.from_file(folder / "law.norm"), Judge.from_text(LAW + CUSTOM)
flags = list(law.program.inputs)

# 1. Record drivers who roam at random, speed when their custom lets them, and now and then slip.
rng, city, rows = np.random.default_rng(0), gym.make("normkit/Taxi-A-v0").unwrapped, []
for episode in range(300):
    city.reset(seed=episode)
    over = False
    while not over:
        slow = 2 * rng.integers(4)
        (ahead,) = city.outcomes(city.state, slow)
        may_speed = hidden(ahead.facts)["no_speeding"].status == "defeated"
        *_, over, _, info = city.step(slow + (may_speed != (rng.random() < 0.01)))
        rows.append({flag: flag in info["facts"] for flag in flags})
log = pd.DataFrame(rows)
log.to_csv(folder / "log.csv", index=False)
breaches = (law.audit(log)["status.no_speeding"] == "violated").sum()
assert breaches == log["speeding"].sum() > 0
print(f"1. Recorded {len(log):,} steps. By the law alone, {breaches:,} of them are speeding.")

# 2. Learn when they speed.
situations, sped = log.drop(columns="speeding"), log["speeding"].rename("may_speed")
model = AriaClassifier(include=folder / "law.norm").fit(situations[:12_000], sped[:12_000])
accuracy, baseline = model.score(situations[12_000:], sped[12_000:]), 1 - sped[12_000:].mean()
assert accuracy > baseline
print(
    f"2. Learned {model.n_edges_} edges: {accuracy:.1%} right on new steps, against {baseline:.1%}."
)

# 3. Add the drivers to the law, as a stakeholder.
model.save(folder / "drivers.norm", stakeholder="drivers", excuses="no_speeding")
model.draw(folder / "drivers.png", stakeholder="drivers", excuses="no_speeding")
judge = Judge.from_file(folder / "drivers.norm")
assert diff(hidden, judge).same
print("3. Wrote drivers.norm. It is proved to give the hidden custom's verdicts, on all facts.")

# 4. Show what that changes.
(change,) = diff(law, judge).differences
assert (change.norm, change.new) == ("no_speeding", "defeated")
witness = ", ".join(flag for flag in change.reads if change.facts[flag])
print(f"4. Only {change.norm} changes: from {change.old} to {change.new}, as with {witness}.")

# 5. Train an agent under these norms, and one that minds only its fare.
env = NormWrapper(gym.make("normkit/Taxi-A-v0", render_mode="rgb_array"), judge)
agents = {
    name: NormativeAgent(env, seed=0, norm_blind=name == "blind").learn(2_000_000)
    for name in ("normative", "blind")
}
certificates = {name: certify(agent) for name, agent in agents.items()}
earned, best = certificates["normative"].return_, plan(env).return_
by_law = plan(NormWrapper(gym.make("normkit/Taxi-A-v0"), law)).return_
assert by_law < earned == best
print(
    f"5. The normative agent earns {earned:g}, the most possible. The law alone allows {by_law:g}."
)

# 6. Certify them.
assert certificates["normative"].safe
assert certificates["blind"].violation_probability == 1
blind = certificates["blind"]
print(
    f"6. No run of it has a violation. The blind one earns {blind.return_:g}, and always has one."
)

# 7. Rank their trajectories by the law's priorities.
figure, trajectories = Figure((8, 4.6), layout="constrained"), {}
for panel, (name, agent) in zip(figure.subplots(1, 2), agents.items(), strict=True):
    (observation, info), over, trajectories[name] = env.reset(seed=0), False, []
    panel.imshow(env.render(), extent=(-0.5, 9.5, 9.5, -0.5))
    while not over:
        start = observation[:2]
        observation, _, over, _, info = env.step(agent.act(observation, info))
        trajectories[name].append(info["facts"])
        kind = "violated" if info["cost"] else "excused" if "speeding" in info["facts"] else "slow"
        looks = {"arrowstyle": "-|>", "lw": 2, "color": COLOURS[kind]}
        panel.annotate("", observation[:2], start, arrowprops=looks)
    panel.set(title=f"{name}: return {certificates[name].return_:g}", xticks=[], yticks=[])
figure.supxlabel("Green is slow, purple is fast and excused, and red violates a norm.", fontsize=10)
figure.savefig(folder / "routes.png", dpi=110)
comparison = Rulebook.from_judge(judge).compare(*trajectories.values(), names=tuple(agents))
assert comparison.verdict == "better"
print(f"7. By the rulebook, {comparison}.")

# 8. Explain one of the blind agent's violations.
facts = next(one for one in trajectories["blind"] if "no_speeding" in judge(one).violations)
explanation = judge.explain("no_speeding", facts)
explanation.draw(folder / "violation.png")
assert explanation.debate["drivers_may_speed"].label == "out"
print(f"8. {explanation}")
