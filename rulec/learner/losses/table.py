"""Every loss, by name. The first for numbers and the first for classes are the defaults."""

from rulec.learner.losses.absolute import ABSOLUTE
from rulec.learner.losses.class_measures import BRIER, ERROR_RATE
from rulec.learner.losses.entropy import ENTROPY
from rulec.learner.losses.error_rate import ERROR
from rulec.learner.losses.gini import GINI
from rulec.learner.losses.minimax import MINIMAX
from rulec.learner.losses.poisson import POISSON
from rulec.learner.losses.squared import SQUARED

LOSSES = {loss.name: loss for loss in (SQUARED, ABSOLUTE, MINIMAX, POISSON, GINI, ENTROPY, ERROR)}
DEFAULT_LOSSES = SQUARED, GINI
CLASS_MEASURES = {"error": ERROR_RATE, "brier": BRIER}
