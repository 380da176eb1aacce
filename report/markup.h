// HTML and SVG, built so that text stays text: a string becomes Markup only by being escaped.

#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace allocwatch {

// Names are always literals. One with a null name is left out.
struct Attribute {
  Attribute() = default;
  Attribute(const char* key, std::string text) : name(key), value(std::move(text)) {}
  // To a tenth, which is finer than a screen shows.
  Attribute(const char* key, double number);

  const char* name = nullptr;
  std::string value;
};

// `attribute` where `condition` holds, and otherwise none.
inline Attribute AttributeIf(bool condition, Attribute attribute) {
  return condition ? std::move(attribute) : Attribute();
}

class Markup {
 public:
  Markup() = default;
  // NOLINTBEGIN(google-explicit-constructor): an element's content is a list of text and elements.
  Markup(const std::string& text);
  Markup(const char* text) : Markup(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // Takes `markup` as it is. Only for constants of this program.
  static Markup Trusted(absl::string_view markup);

  Markup& operator+=(const Markup& more) {
    markup_ += more.markup_;
    return *this;
  }

  bool empty() const { return markup_.empty(); }
  const std::string& str() const { return markup_; }

 private:
  std::string markup_;
};

// An element. The result is well formed both as HTML and as XML.
Markup Tag(const char* name, std::initializer_list<Attribute> attributes,
           std::initializer_list<Markup> content = {});

}  // namespace allocwatch
