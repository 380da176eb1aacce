// A table of text, which every output form can show.

#pragma once

#include <string>
#include <utility>
#include <vector>

namespace allocwatch {

// What a piece of text means to the reader. It is only ever a hint: the words must say it too.
enum class Tone { kPlain, kGood, kBad, kCaution, kMuted };

struct Column {
  std::string title;
  // Aligned to the right.
  bool numeric = false;
  // In a narrow terminal, columns with the highest rank above 0 are left out first.
  int drop_rank = 0;
  // The heading in CSV. By default the title, in snake_case.
  std::string key;
};

// All text is plain, and each renderer escapes it for its medium.
struct TableCell {
  TableCell() = default;
  // NOLINTBEGIN(google-explicit-constructor): rows are written as lists of strings.
  TableCell(const char* content) : text(content) {}
  TableCell(std::string content, Tone meaning = Tone::kPlain)
      : text(std::move(content)), tone(meaning) {}
  // NOLINTEND(google-explicit-constructor)

  // Shows `content` ("1.5 µs") to people, and puts `exact` ("1500") in CSV.
  static TableCell WithValue(std::string content, std::string exact, Tone meaning = Tone::kPlain) {
    TableCell cell(std::move(content), meaning);
    cell.value = std::move(exact);
    cell.has_value = true;
    return cell;
  }

  std::string text;
  Tone tone = Tone::kPlain;
  std::string value;
  bool has_value = false;
  // Where a web page links the cell to. Other forms ignore it.
  std::string link;
};

struct Table {
  // May be empty.
  std::string title;
  std::vector<Column> columns;
  // A short row is padded with empty cells.
  std::vector<std::vector<TableCell>> rows;
};

}  // namespace allocwatch
