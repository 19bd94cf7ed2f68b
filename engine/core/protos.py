"""The protobuf messages of a GraphDef, with TensorFlow's field numbers."""

from typing import Any

from ..util.lazy import lazy_import
from ..util.messages import Schema

protobuf_message = lazy_import("google.protobuf.message")
text_format = lazy_import("google.protobuf.text_format")


class _SortedSchema(Schema):
    """Prints attributes sorted by key, which protobuf's own `str` does only in some releases."""

    def _build_class(self, name: str) -> Any:
        message_class = super()._build_class(name)
        message_class.__str__ = text_format.MessageToString
        return message_class


_schema = _SortedSchema(
    __name__,
    """
    enum DataType {
      DT_INVALID = 0; DT_FLOAT = 1; DT_DOUBLE = 2; DT_INT32 = 3; DT_UINT8 = 4; DT_INT16 = 5;
      DT_INT8 = 6; DT_STRING = 7; DT_COMPLEX64 = 8; DT_INT64 = 9; DT_BOOL = 10; DT_QINT8 = 11;
      DT_QUINT8 = 12; DT_QINT32 = 13; DT_BFLOAT16 = 14; DT_QINT16 = 15; DT_QUINT16 = 16;
      DT_UINT16 = 17; DT_COMPLEX128 = 18; DT_HALF = 19; DT_RESOURCE = 20; DT_VARIANT = 21;
      DT_UINT32 = 22; DT_UINT64 = 23;
    }
    message TensorShapeProto {
      message Dim { int64 size = 1; string name = 2; }
      repeated Dim dim = 2;
      bool unknown_rank = 3;
    }
    message TensorProto {
      DataType dtype = 1;
      TensorShapeProto tensor_shape = 2;
      int32 version_number = 3;
      bytes tensor_content = 4;
      repeated float float_val = 5;
      repeated double double_val = 6;
      repeated int32 int_val = 7;
      repeated bytes string_val = 8;
      repeated float scomplex_val = 9;
      repeated int64 int64_val = 10;
      repeated bool bool_val = 11;
      repeated double dcomplex_val = 12;
      repeated int32 half_val = 13;
      repeated uint32 uint32_val = 16;
      repeated uint64 uint64_val = 17;
    }
    message AttrValue {
      message ListValue {
        repeated bytes s = 2;
        repeated int64 i = 3;
        repeated float f = 4;
        repeated bool b = 5;
        repeated DataType type = 6;
        repeated TensorShapeProto shape = 7;
        repeated TensorProto tensor = 8;
        repeated NameAttrList func = 9;
      }
      oneof value {
        ListValue list = 1;
        bytes s = 2;
        int64 i = 3;
        float f = 4;
        bool b = 5;
        DataType type = 6;
        TensorShapeProto shape = 7;
        TensorProto tensor = 8;
        string placeholder = 9;
        NameAttrList func = 10;
      }
    }
    message NameAttrList { string name = 1; map<string, AttrValue> attr = 2; }
    enum FullTypeId {
      TFT_UNSET = 0; TFT_VAR = 1; TFT_ANY = 2; TFT_PRODUCT = 3; TFT_NAMED = 4; TFT_FOR_EACH = 20;
      TFT_CALLABLE = 100; TFT_BOOL = 200; TFT_UINT8 = 201; TFT_UINT16 = 202; TFT_UINT32 = 203;
      TFT_UINT64 = 204; TFT_INT8 = 205; TFT_INT16 = 206; TFT_INT32 = 207; TFT_INT64 = 208;
      TFT_HALF = 209; TFT_FLOAT = 210; TFT_DOUBLE = 211; TFT_COMPLEX64 = 212; TFT_COMPLEX128 = 213;
      TFT_STRING = 214; TFT_BFLOAT16 = 215; TFT_TENSOR = 1000; TFT_ARRAY = 1001;
      TFT_OPTIONAL = 1002; TFT_LITERAL = 1003; TFT_ENCODED = 1004; TFT_SHAPE_TENSOR = 1005;
      TFT_DATASET = 10102; TFT_RAGGED = 10103; TFT_ITERATOR = 10104; TFT_MUTEX_LOCK = 10202;
      TFT_LEGACY_VARIANT = 10203;
    }
    message FullTypeDef {
      FullTypeId type_id = 1;
      repeated FullTypeDef args = 2;
      oneof attr { string s = 3; int64 i = 4; }
    }
    message NodeDef {
      message ExperimentalDebugInfo {
        repeated string original_node_names = 1;
        repeated string original_func_names = 2;
      }
      string name = 1;
      string op = 2;
      repeated string input = 3;
      string device = 4;
      map<string, AttrValue> attr = 5;
      ExperimentalDebugInfo experimental_debug_info = 6;
      FullTypeDef experimental_type = 7;
    }
    message OpDef {
      message ArgDef { string name = 1; string description = 2; DataType type = 3; }
      string name = 1;
      repeated ArgDef input_arg = 2;
      repeated ArgDef output_arg = 3;
      bool is_stateful = 17;
      repeated string control_output = 20;
    }
    message FunctionDef {
      message ArgAttrs { map<string, AttrValue> attr = 1; }
      OpDef signature = 1;
      repeated NodeDef node_def = 3;
      map<string, string> ret = 4;
      map<string, AttrValue> attr = 5;
      map<string, string> control_ret = 6;
      map<uint32, ArgAttrs> arg_attr = 7;
    }
    message FunctionDefLibrary { repeated FunctionDef function = 1; }
    message VersionDef {
      int32 producer = 1;
      int32 min_consumer = 2;
      repeated int32 bad_consumers = 3;
    }
    message GraphDef {
      repeated NodeDef node = 1;
      FunctionDefLibrary library = 2;
      int32 version = 3;
      VersionDef versions = 4;
    }
    """,
)

PRODUCER = 1286  # The version of the format that Feedline writes.

AttrValue = _schema.message("AttrValue")
GraphDef = _schema.message("GraphDef")
NodeDef = _schema.message("NodeDef")
TensorProto = _schema.message("TensorProto")
TensorShapeProto = _schema.message("TensorShapeProto")
