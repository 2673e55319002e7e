from .filters import (
    ButterworthFilterNode,
    DecimationFIRNode,
    DownsamplingNode,
    FFTBandPassFilterNode,
)
from .windows import BaselineCorrectionNode, LocalStandardizationNode, WindowFuncNode

__all__ = [
    "BaselineCorrectionNode",
    "ButterworthFilterNode",
    "DecimationFIRNode",
    "DownsamplingNode",
    "FFTBandPassFilterNode",
    "LocalStandardizationNode",
    "WindowFuncNode",
]
