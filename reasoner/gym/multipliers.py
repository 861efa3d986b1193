"""Lagrange multipliers that set themselves: what a violation must cost, in reward.

Rewards and weights come in any unit. So a *price* is what a typical violation costs, as a share of
the range of returns that the learner has seen. At a price of 1, no reward is worth a violation.

A price moves by factors: up while too many episodes violate its rank, and slowly down while few do.
Only violations that are known to be avoidable count: those beyond the best episode's. Three limits
keep a price from drowning the reward.

- The quiet price. An exploring policy violates now and then at any price. So a price stops rising
  once its cost is as noisy as the reward, unless the policy is known to violate on purpose.
- The sufficient price, at which an average episode pays more for the rank than everything below
  the rank is worth. Any policy that kept the rank would then be better, whatever else it gave up.
  So a violation that remains is one that the learner cannot avoid.
- The affordable price, at which those violations cost half of what the job earns. While there is
  time to learn a lawful way, the job must stay worth doing. So this limit also brings a price down.

A learner may violate a rank because that pays, or because it still makes mistakes. A higher price
cures only the first, and makes the second worse, since its noise drowns the reward. So while a
learner is *improving* on a rank, one violation costs no more than all that lies below the rank.
And while it is *harmed* by a price, that price falls back to the quiet one.

A *rank* is a group of norms of equal priority, and a *typical violation* is its mean cost on the
steps that have one. The *job* is the task that earns the reward. `Experience` keeps the statistics:
its `highest` has the highest discounted sum of the reward, and then of each rank's cost;
`avoidable_costs` are in typical violations per episode; and `worth_of_the_job` places the latest
returns between the worst, 0, and the best, 1.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.gym.experience import Experience, Flags, Floats
from reasoner.gym.ranks import Ranks

_FIRST_PRICE, _LEAST_PRICE = 0.04, 0.01
_LEAST_PRICE_OF_A_RISK = 1e-5  # a risk that is worth taking must be cheap
_OUTRANKING = 4  # a price is at least so many times that of the next rank
_MARGIN = 2  # a price may rise to so many times what is enough, since ranges are estimates
_LOUDNESS = 1.25  # the most that a priced cost may vary, over what the reward does
_LEAST_AIM, _SHARE_OF_RISK = 0.01, 0.7  # the share of greedy episodes that may violate
_SLIPS = 0.02  # with no risk, the further share of exploring episodes that may
_FULL_SPEED_EXCESS = 0.1  # a price rises at full speed when so many more episodes violate


class Diagnosis(NamedTuple):
    """What is known of a learner when it does not explore. Each field goes by rank.

    Attributes:
        rates: The share of its episodes that violate the rank.
        is_improving: Whether it violates the rank far less than it once did.
        is_harmed: Whether its price has cost return, and has bought no fall in violations.
    """

    rates: Floats
    is_improving: Flags | bool = False
    is_harmed: Flags | bool = False


class Multipliers:
    """A price for each rank, from the highest: those of violations, and then those of doubt.

    Add each period of training to `experience`, and then call `adjust`.

    Args:
        ranks: The ranks of the rules.
        risk: The chance of an episode with a violation to accept, if any.
        envs: The number of environments that run side by side.
        discount: The learner's discount.
        explores: Whether the learner is known to explore. If not, its best episode says nothing of
            what is avoidable, and every violation counts.
        is_strict: Whether to aim at no violation at all, where no `risk` is given. Otherwise a
            price falls while under 1% of episodes violate its rank.

    Attributes:
        aim: The share of greedy episodes that may violate a rank.
    """

    def __init__(
        self,
        ranks: Ranks,
        risk: float | None = None,
        envs: int = 1,
        discount: float = 0.99,
        explores: bool = False,
        is_strict: bool = False,
    ) -> None:
        self.ranks, self.experience = ranks, Experience(len(ranks), envs, discount, explores)
        self._slips = 0 if risk or is_strict else _SLIPS
        if risk:
            self.aim = max(_LEAST_AIM, _SHARE_OF_RISK * risk)
        else:
            self.aim = 0 if is_strict else _LEAST_AIM
        self._least = _LEAST_PRICE_OF_A_RISK if risk else _LEAST_PRICE
        self.prices = self._in_order(np.full(len(ranks), _FIRST_PRICE))

    def penalties(self, least: float) -> Floats:
        """For each rank, what its cost is multiplied by before it is taken from the reward.

        A typical violation takes at least `least`.
        """
        seen = self.experience
        return (
            self._in_order(np.maximum(self.prices * seen.return_range, least)) / seen.typical_costs
        )

    def adjust(
        self, speed: float, spreads: Floats, greedy: Diagnosis, patience: float = 0.0
    ) -> Floats:
        """Move the prices, by the steps that `experience` has had since the last call.

        Args:
            speed: The most by which the logarithm of a price may change.
            spreads: The standard deviation of what the learner sees of the reward, and of each
                rank's cost in typical violations.
            greedy: What is known of it when it does not explore.
            patience: From 1, at which prices must stay affordable, to 0, at which they need not.

        Returns:
            For each rank, the share of exploring episodes that violated it.
        """
        rates = self.experience.take_violation_rates()
        pulls, deliberate_pulls = self._pulls(rates - self._slips), self._pulls(greedy.rates)
        limits, quiet_prices = self._sufficient_prices(), self._quiet_prices(spreads)
        ceilings = np.full(len(limits), np.inf)
        if patience:
            ceilings = self._affordable_prices() ** patience * limits ** (1 - patience)
            ceilings = np.where(greedy.is_improving, self._learning_prices(), ceilings)
        falling = np.maximum(self.prices * math.exp(-speed), quiet_prices)
        ceilings = np.where(greedy.is_harmed, np.minimum(ceilings, falling), ceilings)
        self.prices, limits = np.minimum(self.prices, ceilings), np.minimum(limits, ceilings)
        quiet_limits = np.minimum(limits, quiet_prices)

        prices, share_of_speed = self.prices.copy(), 1.0
        for rank, price in enumerate(self.prices):
            step = speed * share_of_speed
            prices[rank] = _moved(price, step * pulls[rank], quiet_limits[rank])
            if deliberate_pulls[rank] > 0:
                pushed = _moved(price, step * deliberate_pulls[rank], limits[rank])
                prices[rank] = max(prices[rank], pushed)
            if prices[rank] > price:  # higher ranks come first
                share_of_speed -= np.log(prices[rank] / price) / speed / 2

        self.prices = self._in_order(np.maximum(prices, self._least))
        return rates

    def state(self) -> dict[str, list[float]]:
        """The prices and their units as plain data, from which `restore` can go on."""
        return {name: array.tolist() for name, array in self._lasting_arrays().items()}

    def restore(self, state: Mapping[str, Sequence[float]]) -> None:
        """Go on from the `state` of multipliers with the same number of ranks."""
        for name, array in self._lasting_arrays().items():
            array[:] = state[name]

    def _lasting_arrays(self) -> dict[str, Floats]:
        seen = self.experience
        return {
            "prices": self.prices,
            "lowest": seen.lowest,
            "highest": seen.highest,
            "total_costs": seen.total_costs,
            "costly_steps": seen.costly_steps,
        }

    def _pulls(self, rates: Floats) -> Floats:
        """How hard these rates of violation pull each price up, or down: from -1 to 1."""
        return np.clip((rates - self.aim) / max(_FULL_SPEED_EXCESS, self.aim), -1, 1)

    def _quiet_prices(self, spreads: Floats) -> Floats:
        """For each rank, the price at which its cost is about as noisy as the reward."""
        reward_spread = spreads[0] / self.experience.return_range
        prices: Floats = _LOUDNESS * reward_spread / np.maximum(spreads[1:], 1e-12)
        return prices

    def _stakes(self) -> Floats:
        """For each rank, the most that the reward and all the lower ranks can be worth."""
        seen = self.experience
        worst_penalties = self.prices * seen.highest[1:] / seen.typical_costs
        stakes: Floats = 1 + worst_penalties.sum() - worst_penalties.cumsum()
        return stakes

    def _sufficient_prices(self) -> Floats:
        """For each rank, the price at which its avoidable cost outweighs all that lies below it."""
        # One violation must outweigh the stake too, in case only one of many can be avoided.
        avoidable = self.experience.avoidable_costs.clip(_LEAST_AIM, 1)
        return np.asarray(_MARGIN * self._stakes() / avoidable)

    def _half_the_job(self) -> Floats:
        """For each rank, the price at which an episode's avoidable cost takes half its return."""
        seen = self.experience
        return seen.worth_of_the_job / 2 / np.maximum(seen.avoidable_costs, _LEAST_AIM)

    def _affordable_prices(self) -> Floats:
        """For each rank, the price that `_half_the_job` gives.

        Under one violation in an episode, the job is nearly lawful already. So the limit then
        rises faster, and leaves room for the price that makes a rare violation a loss.
        """
        rarity = self.experience.avoidable_costs.clip(_LEAST_AIM, 1)
        return np.asarray(np.maximum(self._half_the_job() / rarity, _FIRST_PRICE))

    def _learning_prices(self) -> Floats:
        """For each rank, the highest price for a learner that is improving on it."""
        return self._half_the_job().clip(_FIRST_PRICE, self._stakes())

    def _in_order(self, prices: Floats) -> Floats:
        """Raise each price to well above the next. Doubt that has never arisen raises no other."""
        floor = 0.0
        for rank in reversed(range(len(prices))):
            prices[rank] = max(prices[rank], floor)
            if rank < len(self.ranks.violations) or self.experience.costly_steps[rank]:
                floor = _OUTRANKING * prices[rank]
        return prices


def _moved(price: float, change: float, limit: float) -> float:
    """A price after a change of its logarithm. A limit stops a rise, and never forces a fall."""
    return min(price * math.exp(change), max(price, limit))
