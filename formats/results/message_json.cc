#include "formats/results/message_json.h"

#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "util/proto_time.h"
#include "util/quoted.h"
#include "util/times.h"

namespace allocwatch {
namespace {

using google::protobuf::EnumValueDescriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Timestamp;

bool IsTimestamp(const Message& message) {
  return message.GetDescriptor() == Timestamp::descriptor();
}

// "over_limit" for KIND_OVER_LIMIT, as the first value of every enum is PREFIX_UNSPECIFIED.
std::string EnumWord(const EnumValueDescriptor& value) {
  const std::string first(value.type()->value(0)->name());
  const absl::string_view name = value.name();
  return absl::AsciiStrToLower(absl::StripPrefix(name, absl::StripSuffix(first, "UNSPECIFIED")));
}

// `index` is negative for a field that is not repeated.
Json FieldValueToJson(const Message& message, const FieldDescriptor* field, int index) {
  const Reflection& fields = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return index < 0 ? (fields.*single)(message, field) : (fields.*repeated)(message, field, index);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_UINT32:
      return get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return get(&Reflection::GetBool, &Reflection::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_STRING:
      return TextOrNull(get(&Reflection::GetString, &Reflection::GetRepeatedString));
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumWord(*get(&Reflection::GetEnum, &Reflection::GetRepeatedEnum));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return MessageToJson(index < 0 ? fields.GetMessage(message, field)
                                     : fields.GetRepeatedMessage(message, field, index));
    default:
      // No run has a field of another type, which the round-trip test would show.
      return nullptr;
  }
}

Json FieldToJson(const Message& message, const FieldDescriptor* field) {
  const Reflection& fields = *message.GetReflection();
  if (!field->is_repeated()) {
    if (field->has_presence() && !fields.HasField(message, field)) return nullptr;
    return FieldValueToJson(message, field, -1);
  }
  Json list = Json::array();
  for (int i = 0, count = fields.FieldSize(message, field); i < count; ++i) {
    list.push_back(FieldValueToJson(message, field, i));
  }
  if (!field->is_map()) return list;
  std::map<std::string, Json> sorted;
  for (Json& entry : list) sorted[entry["key"].is_null() ? "" : entry["key"]] = entry["value"];
  return sorted;
}

absl::Status BadJsonValue(const nlohmann::json& json, absl::string_view wanted) {
  return absl::InvalidArgumentError(absl::StrCat(
      " is ", json.is_primitive() ? Quoted(json.dump()) : absl::StrCat("an ", json.type_name()),
      ", but must be ", wanted));
}

// Some tools write every number as a double.
std::optional<uint64_t> WholeJsonNumber(const nlohmann::json& json, uint64_t largest) {
  constexpr double kExactDoubles = 9007199254740992.0;
  const double number = json.is_number_float() ? json.get<double>() : -1;
  const bool whole = json.is_number_unsigned() ||
                     (number >= 0 && number <= kExactDoubles && std::floor(number) == number);
  if (!whole || json.get<uint64_t>() > largest) return std::nullopt;
  return json.get<uint64_t>();
}

absl::Status FillMessage(const nlohmann::json& json, Message& message);

// Sets the field, or adds to it. The caller puts the field's path before an error's message.
absl::Status StoreFieldValue(const nlohmann::json& json, const FieldDescriptor* field,
                             Message& message) {
  const Reflection& fields = *message.GetReflection();
  const auto store = [&](auto set, auto add, auto value) {
    (fields.*(field->is_repeated() ? add : set))(&message, field, value);
    return absl::OkStatus();
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_UINT32:
      if (const auto number = WholeJsonNumber(json, std::numeric_limits<uint32_t>::max())) {
        return store(&Reflection::SetUInt32, &Reflection::AddUInt32,
                     static_cast<uint32_t>(*number));
      }
      return BadJsonValue(json, "a whole number from 0 to 2^32 - 1");
    case FieldDescriptor::CPPTYPE_UINT64:
      if (const auto number = WholeJsonNumber(json, std::numeric_limits<int64_t>::max())) {
        return store(&Reflection::SetUInt64, &Reflection::AddUInt64, *number);
      }
      return BadJsonValue(json, "a whole number from 0 to 2^63 - 1");
    case FieldDescriptor::CPPTYPE_DOUBLE:
      if (!json.is_number()) return BadJsonValue(json, "a number");
      return store(&Reflection::SetDouble, &Reflection::AddDouble, json.get<double>());
    case FieldDescriptor::CPPTYPE_BOOL:
      if (!json.is_boolean()) return BadJsonValue(json, "true or false");
      return store(&Reflection::SetBool, &Reflection::AddBool, json.get<bool>());
    case FieldDescriptor::CPPTYPE_STRING: {
      if (!json.is_string() && !json.is_null()) return BadJsonValue(json, "text in quotes");
      std::string text = json.is_null() ? "" : json.get<std::string>();
      field->is_repeated() ? fields.AddString(&message, field, std::move(text))
                           : fields.SetString(&message, field, std::move(text));
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      const std::string word = json.is_string() ? json.get<std::string>() : "";
      std::string words;
      for (int i = 0; i < field->enum_type()->value_count(); ++i) {
        const EnumValueDescriptor* value = field->enum_type()->value(i);
        if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(word), EnumWord(*value))) {
          return store(&Reflection::SetEnum, &Reflection::AddEnum, value);
        }
        if (i > 0) absl::StrAppend(&words, i == 1 ? "one of " : ", ", EnumWord(*value));
      }
      return BadJsonValue(json, words);
    }
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return FillMessage(json, field->is_repeated() ? *fields.AddMessage(&message, field)
                                                    : *fields.MutableMessage(&message, field));
    default:
      return BadJsonValue(json, "absent");
  }
}

absl::Status StoreField(const nlohmann::json& json, const FieldDescriptor* field,
                        Message& message) {
  if (!field->is_repeated()) return StoreFieldValue(json, field, message);
  if (field->is_map() ? !json.is_object() : !json.is_array()) {
    return BadJsonValue(json, field->is_map() ? "an object" : "a list");
  }
  size_t index = 0;
  for (auto item = json.begin(); item != json.end(); ++item, ++index) {
    if (field->is_map() && item->is_null()) continue;
    const absl::Status stored =
        field->is_map() ? StoreFieldValue({{"key", item.key()}, {"value", *item}}, field, message)
                        : StoreFieldValue(*item, field, message);
    if (stored.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "[", field->is_map() ? Quoted(item.key()) : absl::StrCat(index), "]", stored.message()));
  }
  return absl::OkStatus();
}

absl::Status FillMessage(const nlohmann::json& json, Message& message) {
  if (IsTimestamp(message)) {
    const absl::StatusOr<TimeSpan> time =
        ParseAbsoluteTime(json.is_string() ? json.get<std::string>() : "");
    if (!time.ok()) return BadJsonValue(json, "a time such as 2026-11-01T10:30:00Z");
    message.CopyFrom(ToProto(time->first));
    return absl::OkStatus();
  }
  if (!json.is_object()) return BadJsonValue(json, "an object");
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    const std::string name(field->name());
    const auto value = json.find(name);
    if (value == json.end() || value->is_null()) continue;
    if (const absl::Status stored = StoreField(*value, field, message); !stored.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(".", name, stored.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Json MessageToJson(const Message& message) {
  if (IsTimestamp(message)) {
    Timestamp time;
    static_cast<Message&>(time).CopyFrom(message);
    return FormatExactRfc3339(FromProto(time));
  }
  Json object = Json::object();
  // Growing it would copy every member so far.
  object.get_ref<Json::object_t&>().reserve(message.GetDescriptor()->field_count());
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    object[std::string(field->name())] = FieldToJson(message, field);
  }
  return object;
}

absl::Status JsonToMessage(const nlohmann::json& json, Message& message) {
  absl::Status filled = FillMessage(json, message);
  if (filled.ok()) return filled;
  return absl::InvalidArgumentError(absl::StripPrefix(filled.message(), "."));
}

}  // namespace allocwatch
