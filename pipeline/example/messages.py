"""`tf.train.Example` and its parts, as protobuf messages."""

from ...engine.util.messages import Schema

__all__ = [
    "BytesList",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
]

_schema = Schema(
    __name__,
    """
    message BytesList { repeated bytes value = 1; }
    message FloatList { repeated float value = 1; }
    message Int64List { repeated int64 value = 1; }
    message Feature {
        oneof kind {
            BytesList bytes_list = 1;
            FloatList float_list = 2;
            Int64List int64_list = 3;
        }
    }
    message Features { map<string, Feature> feature = 1; }
    message FeatureList { repeated Feature feature = 1; }
    message FeatureLists { map<string, FeatureList> feature_list = 1; }
    message Example { Features features = 1; }
    message SequenceExample { Features context = 1; FeatureLists feature_lists = 2; }

    // Either kind of Example with its values left unparsed, for the keys that an error lists.
    message RawEntry { bytes key = 1; repeated bytes value = 2; }
    message RawMap { repeated RawEntry entry = 1; }
    message RawExample { RawMap features = 1; bytes feature_lists = 2; }
    message RawSequences { bytes features = 1; RawMap feature_lists = 2; }
    """,
)

BytesList = _schema.message("BytesList")
FloatList = _schema.message("FloatList")
Int64List = _schema.message("Int64List")
Feature = _schema.message("Feature")
Features = _schema.message("Features")
FeatureList = _schema.message("FeatureList")
FeatureLists = _schema.message("FeatureLists")
Example = _schema.message("Example")
SequenceExample = _schema.message("SequenceExample")
RawExample = _schema.message("RawExample")
RawSequences = _schema.message("RawSequences")
