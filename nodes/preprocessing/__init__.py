from .filters import ButterworthFilterNode, DecimationFIRNode, FFTBandPassFilterNode
from .rejection import AmplitudeRejectionNode
from .windows import BaselineCorrectionNode, CropNode, LocalStandardizationNode, WindowFuncNode

__all__ = [
    "AmplitudeRejectionNode",
    "BaselineCorrectionNode",
    "ButterworthFilterNode",
    "CropNode",
    "DecimationFIRNode",
    "FFTBandPassFilterNode",
    "LocalStandardizationNode",
    "WindowFuncNode",
]
