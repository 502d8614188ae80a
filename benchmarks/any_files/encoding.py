"""The tags that only describe how a file is encoded. All others must be kept.

Those that describe the pixel grid, its tracks or its georeferencing are here too: `structure`
compares these things themselves, whichever tags hold them.
"""

import re

from benchmarks.any_files.readers import Tag


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()), re.IGNORECASE)


_FAMILIES = _any_of("ExifTool Composite APP14 GeoTiff ICC_Profile MPEG M2TS")
_EVERYWHERE = _any_of(r"""
    (Source|Exif)?Image(Width|Height|Length) BitsPerSample BitDepth Compression
    \w*(Offsets?|ByteCounts?) \w*(Image|Thumbnail|Preview|JpgFromRaw)(Start|Length)
    Padding OffsetSchema XMPToolkit HasExtendedXMP Duration \w*FrameCount (Video)?FrameRate
    Audio(Channels|SampleRate|BitsPerSample|Format|Codec\w*|Bitrate|Encoding|SampleCount|SampleSize)
    Video(Codec\w*|Encoding|Bitrate) \w*(Max|Average|Avg|Total)(Bitrate|DataRate) Encoder\w*
    MajorBrand MinorVersion CompatibleBrands Handler\w+
""")
_BY_FAMILY = {
    "File": _any_of(r"(?!Comment$).*"),
    "EXIF": _any_of(r"""
        (Old)?SubfileType PhotometricInterpretation SamplesPerPixel RowsPerStrip Tile\w+ FillOrder
        PlanarConfiguration Predictor ExtraSamples SampleFormat ColorMap S?M(in|ax)SampleValue
        YCbCr\w+ ReferenceBlackWhite JPEG\w+ T[46]Options Thresholding Ink(Set|Names) NumberofInks
        \w*FaxLines CleanFaxData PageNumber ImageDepth Matteing DataType OtherImage Exif_0xc5f2
        CompressedBitsPerPixel ComponentsConfiguration
        PixelScale ModelTiePoint ModelTransform GeoTiff\w+ GDALNoData GDALMetadata
    """),
    "APP8": _any_of(r"SPIFFVersion ProfileID Color(Components|Space) [XY]?Resolution\w*"),
    "IPTC": _any_of(r"\w+RecordVersion CodedCharacterSet"),
    "JFIF": _any_of(r"JFIFVersion Thumbnail(Width|Height)"),
    "MPF": _any_of(
        r"MPFVersion NumberOfImages MPImage[A-Z]\w* Dependent\w+ ImageUIDList TotalFrames"
    ),
    "Photoshop": _any_of(
        r"NumChannels ColorMode Photoshop(Quality|Format) ProgressiveScans IPTCDigest"
    ),
    "PNG": _any_of(
        r"ColorType Filter Interlace \w*Palette Transparency SignificantBits ProfileName ModifyDate"
    ),
    "GIF": _any_of(
        r"GIFVersion AnimationIterations HasColorMap ColorResolutionDepth BitsPerPixel \w+Color"
    ),
    "Jpeg2000": _any_of(r"""
        NumberOfComponents BitsPerComponent ColorSpec\w+ ColorSpace Component\w+ Palette
    """),
    "RIFF": _any_of(r"""
        VP8Version \w+Scale WebP_Flags Alpha\w+ Stream(Count|Type) Quality Sample(Size|Rate)
        Encoding NumChannels AvgBytesPerSec Software TextJunk Unknown_(JUNK|indx|vprp)
    """),
    "QuickTime": _any_of(r"""
        (AVC|HEVC|AV1)Configuration\w* Gen\w+ ConstraintIndicatorFlags MinSpatialSegmentationIDC
        ParallelismType Chroma\w+ BitDepth\w+ \w+FrameRate NumTemporalLayers TemporalIDNested
        Seq(Profile|LevelIdx0|Tier0) HighBitDepth TwelveBit InitialDelaySamples
        ImageSpatialExtent ImagePixelDepth PrimaryItemReference MediaData\w* CleanAperture\w*
        \w+Dimensions AuxiliaryImageType Rotation MatrixStructure PixelAspectRatio VideoFieldOrder
        ColorProfiles ColorPrimaries TransferCharacteristics MatrixCoefficients VideoFullRangeFlag
        ChunkOffset64 \w*ToSample\w* CompositionToDecode\w+ Sample(Sizes|To\w+|GroupDescription)
        SyncSampleTable IdependentAndDisposableSamples MovieFragmentSequence \w+HeaderVersion
        \w*TimeScale \w+Duration (Current|Poster|Preview|Selection)Time Preferred(Rate|Volume)
        NextTrackID Track(ID|Layer|Volume) (Track|Media)(Create|Modify)Date ModifyDate Balance
        MediaLanguageCode GraphicsMode OpColor Compressor\w+ VendorID [XY]Resolution BufferSize
        Free Wide InitialObjectDescriptor LayoutFlags PurchaseFileFormat MetaFormat OtherFormat
        ContentDescribes ChapterListTrackID MetaImageSize MetaVersion TimeCode Pixeldensity
        Text(Font|Face|Size|Color) BackgroundColor FontName Unknown_(imir|grpl|lid[lp]|[ai]1\w\w)
        Unknown_(alis|av1C|vpcC|btrt|cdep|d263|edts|esds|free|skip|hvcC|mfra|mp4a|mvex|tfhd|trun)
        Unknown_(glbl|clli|mdcv|gpmd|sidx|tfdt|dOps|damr|dac3|dec3|wave|chan)
        Unknown_(ccst|thmb|sbgp|sgpd|saiz|saio|senc|sdtp|styp) AudioVendorID
    """),
    "Matroska": _any_of(r"""
        CRC-32 Codec\w+ DefaultDuration Display\w+ DocType\w* EBML\w+ Matroska_0x\w+ \w+App Seek\w+
        \w*UID TimecodeScale Track(Lacing|Language\w*|Number|Type|Default|Forced|Used) VideoScanType
        Chapter\w+ Cue\w+ DateTimeOriginal CreationTime M(in|ax)Cache TrackTimecodeScale
        BPS NumberOf(Frames|Bytes) \w*Statistics\w+
    """),
    "ASF": _any_of(r"""
        DataPackets EncodingSettings ErrorCorrectionType FileID FileLength Flags M(in|ax)PacketSize
        Preroll SendDuration Stream(Number|Type) IsVBR
    """),
}
# Of these containers ExifTool lists little but the layout. ffprobe's tags stand in for theirs.
_LAYOUTS = _any_of("Flash MXF Real")
# The sensor's mosaic and how to develop it.
_OF_RAW_DATA = _any_of(r"""
    CFA\w+ DNG\w+ \w*(Black|White)Level\w* \w*Matrix\d AnalogBalance AsShot\w+ Baseline\w+
    CalibrationIlluminant\d CameraCalibration\w+ Linear\w+ OpcodeList\d Profile\w+ Noise\w+ Raw\w+
    ActiveArea MaskedAreas BayerGreenSplit AntiAliasStrength BestQualityScale ShadowScale
    Default\w+ ChromaBlurRadius NewRawImageDigest Preview\w+ TIFF-EPStandardID CacheVersion
""")
_OF_FFPROBE = _any_of(r"""
    encoder\S* major_brand minor_version compatible_brands handler_name vendor_id duration\S*
    bps\S* number_of_\S+ _statistics\S+ creation_time software service_(name|provider)
    has\w+ canSeekToEnd \w+size last\w+ \w+datarate metadatacreator wmfsdk\w+ isvbr
    deviceconformancetemplate aspectratio[xy] \w*uid \w*umid operational_pattern_ul
""")


def describes_encoding(tag: Tag, in_raw: bool) -> bool:
    if _FAMILIES.fullmatch(tag.family) or _LAYOUTS.fullmatch(tag.family):
        return True
    if in_raw and tag.family == "EXIF" and _OF_RAW_DATA.fullmatch(tag.name):
        return True
    if re.fullmatch(r"Lav[cf][\d.]+( \S+)?", tag.value):  # The version of ffmpeg that wrote it.
        return True
    own = _BY_FAMILY.get(tag.family)
    return bool(_EVERYWHERE.fullmatch(tag.name) or (own and own.fullmatch(tag.name)))


def is_ffprobe_encoding_tag(name: str) -> bool:
    return bool(_OF_FFPROBE.fullmatch(name))
