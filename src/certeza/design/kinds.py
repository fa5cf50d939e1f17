"""The kinds of statistic, with all that estimation, quality and disclosure need to know of each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from certeza.design import inequality, statistics
from certeza.design.statistics import Statistic

Kind = Literal[
    "mean",
    "proportion",
    "ratio",
    "count_ratio",
    "total",
    "quantile",
    "variance",
    "sd",
    "skewness",
    "gini",
    "quintile_ratio",
    "relative_poverty",
    "group_mean",
    "group_share",
    "palma_ratio",
    "theil",
    "atkinson",
]


@dataclass(frozen=True)
class Traits:
    # Of a variable and the indicator's `parameters`. None where the estimator needs more than that.
    function: Callable[..., Statistic] | None
    # It is made of counts alone and lies between 0 and 1, so it tells nobody's amount.
    is_share: bool = False
    # A whole's figure follows from those of its parts.
    is_additive: bool = False
    # Where the rows' values are all alike, the figure gives that value away.
    shows_value: bool = False
    # It rests on the people between two quantiles, who are a fraction of the domain's rows.
    is_of_group: bool = False
    # A household's part in it is measured by its influence, since it is no plain sum.
    by_influence: bool = False
    # The range that its definition states, whatever the unit.
    lowest: float = -math.inf
    highest: float = math.inf


KINDS: dict[Kind, Traits] = {
    "mean": Traits(statistics.mean, is_additive=True, shows_value=True),
    "proportion": Traits(statistics.mean, is_share=True, is_additive=True, lowest=0, highest=1),
    "ratio": Traits(None, is_additive=True, shows_value=True),
    # A weighted count over a larger one, as are the Alkire-Foster measures.
    "count_ratio": Traits(None, is_share=True, is_additive=True, lowest=0, highest=1),
    "total": Traits(statistics.total, is_additive=True, shows_value=True),
    "quantile": Traits(None),
    "variance": Traits(statistics.variance),
    "sd": Traits(statistics.sd),
    "skewness": Traits(statistics.skewness),
    "gini": Traits(inequality.gini, lowest=0, highest=1),
    "quintile_ratio": Traits(inequality.quintile_ratio, lowest=1),
    "relative_poverty": Traits(None, is_share=True, is_additive=True, lowest=0, highest=1),
    "group_mean": Traits(
        inequality.group_mean, shows_value=True, is_of_group=True, by_influence=True
    ),
    "group_share": Traits(
        inequality.group_share, is_of_group=True, by_influence=True, lowest=0, highest=1
    ),
    "palma_ratio": Traits(inequality.palma_ratio, is_of_group=True, by_influence=True, lowest=0.25),
    "theil": Traits(inequality.theil, by_influence=True, lowest=0),
    "atkinson": Traits(inequality.atkinson, by_influence=True, lowest=0, highest=1),
}
SHARES = [kind for kind, traits in KINDS.items() if traits.is_share]
BY_INFLUENCE = [kind for kind, traits in KINDS.items() if traits.by_influence]
