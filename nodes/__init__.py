"""flowopt's node library. Each subpackage's ``__all__`` lists the nodes that it offers."""

from .branches import *
from .classifiers import *
from .features import *
from .optimizers import *
from .postprocessing import *
from .preprocessing import *
from .sinks import *
from .sources import *
from .spatial import *
from .splitters import *
