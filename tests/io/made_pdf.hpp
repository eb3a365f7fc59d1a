#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace tilefeed::test {

struct PdfPage {
  std::string attributes = "/MediaBox [0 0 72 36]";
  std::string content = "0 g 0 0 36 36 re f";  ///< The left half is black.
};

inline std::string make_pdf(const std::vector<PdfPage>& pages, const std::string& title = "") {
  std::vector<std::string> objects{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Title (" + title + ") >>"};
  std::string kids;
  for (const PdfPage& page : pages) {
    objects.push_back(fmt::format("<< /Length {} >>\nstream\n{}\nendstream", page.content.size(), page.content));
    objects.push_back(
        fmt::format("<< /Type /Page /Parent 2 0 R /Contents {} 0 R {} >>", objects.size(), page.attributes));
    kids += fmt::format("{} 0 R ", objects.size());
  }
  objects[1] = fmt::format("<< /Type /Pages /Count {} /Kids [{}] >>", pages.size(), kids);
  std::string file = "%PDF-1.4\n";
  std::string table = fmt::format("xref\n0 {}\n0000000000 65535 f \n", objects.size() + 1);
  for (std::size_t at = 0; at < objects.size(); ++at) {
    table += fmt::format("{:010} 00000 n \n", file.size());
    file += fmt::format("{} 0 obj\n{}\nendobj\n", at + 1, objects[at]);
  }
  return fmt::format("{}{}trailer\n<< /Size {} /Root 1 0 R /Info 3 0 R >>\nstartxref\n{}\n%%EOF\n", file, table,
                     objects.size() + 1, file.size());
}

}  // namespace tilefeed::test
