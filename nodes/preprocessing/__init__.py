from .filters import ButterworthFilterNode, FFTBandPassFilterNode
from .fir_iir import FIRFilterNode, HighPassFilterNode, IIRFilterNode
from .pass_through import Int2FloatNode, NaN2NumberNode, TimeSeriesPlotNode
from .rejection import AmplitudeRejectionNode
from .resampling import (
    DecimationFIRNode,
    DecimationIIRNode,
    DownsamplingNode,
    FFTResamplingNode,
    SubsamplingNode,
)
from .scaling import DetrendingNode, DevariancingNode, SubsetNormalizationNode
from .windows import BaselineCorrectionNode, CropNode, LocalStandardizationNode, WindowFuncNode

__all__ = [
    "AmplitudeRejectionNode",
    "BaselineCorrectionNode",
    "ButterworthFilterNode",
    "CropNode",
    "DecimationFIRNode",
    "DecimationIIRNode",
    "DetrendingNode",
    "DevariancingNode",
    "DownsamplingNode",
    "FFTBandPassFilterNode",
    "FFTResamplingNode",
    "FIRFilterNode",
    "HighPassFilterNode",
    "IIRFilterNode",
    "Int2FloatNode",
    "LocalStandardizationNode",
    "NaN2NumberNode",
    "SubsamplingNode",
    "SubsetNormalizationNode",
    "TimeSeriesPlotNode",
    "WindowFuncNode",
]
