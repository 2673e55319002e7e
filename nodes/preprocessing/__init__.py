from .filters import ButterworthFilterNode, DecimationFIRNode, FFTBandPassFilterNode
from .windows import BaselineCorrectionNode, CropNode, LocalStandardizationNode, WindowFuncNode

__all__ = [
    "BaselineCorrectionNode",
    "ButterworthFilterNode",
    "CropNode",
    "DecimationFIRNode",
    "FFTBandPassFilterNode",
    "LocalStandardizationNode",
    "WindowFuncNode",
]
