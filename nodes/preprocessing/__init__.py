from .filters import ButterworthFilterNode, DecimationFIRNode, FFTBandPassFilterNode
from .windows import BaselineCorrectionNode, LocalStandardizationNode, WindowFuncNode

__all__ = [
    "BaselineCorrectionNode",
    "ButterworthFilterNode",
    "DecimationFIRNode",
    "FFTBandPassFilterNode",
    "LocalStandardizationNode",
    "WindowFuncNode",
]
