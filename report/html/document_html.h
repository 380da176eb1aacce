// Documents and figures as parts of an HTML page that has PageCss().

#pragma once

#include <string>

#include "report/charts/chart.h"
#include "report/document.h"
#include "report/markup.h"

namespace allocwatch {

// With `linked`, names of hosts and ids of runs and jobs lead to the server's pages.
Markup TableHtml(const Table& table, bool linked);
// Warnings stay where they are. Headings are of the third level.
Markup DocumentHtml(const Document& document, bool linked);

// Without the figure's title. Narrow charts flow into columns; wide ones scroll on a phone.
Markup FigureHtml(const Figure& figure);

// A box with a heading of the second level, unless `title` is empty. No content gives no box.
Markup SectionHtml(const std::string& title, const Markup& content);

// The class that colours text of this tone.
const char* ToneClass(Tone tone);

// A whole page. `head` holds its style.
std::string HtmlFile(const std::string& title, const Markup& head, const Markup& body);

}  // namespace allocwatch
