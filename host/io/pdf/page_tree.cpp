#include "io/pdf/page_tree.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#define POINTERHOLDER_TRANSITION 4  // qpdf 11 warns unless it is told that its old pointer class is not used.
#include <qpdf/QPDF.hh>
#include <qpdf/QPDFExc.hh>

namespace tilefeed::io {
namespace {

/// A node, with the attributes that it inherits.
struct Node {
  QPDFObjectHandle object;
  QPDFObjectHandle media_box = QPDFObjectHandle::newNull();
  QPDFObjectHandle rotate = QPDFObjectHandle::newNull();
};

bool has_area(QPDFObjectHandle box) {
  if (!box.isRectangle()) return false;
  const QPDFObjectHandle::Rectangle corners = box.getArrayAsRectangle();
  return corners.llx != corners.urx && corners.lly != corners.ury;
}

PageAttributes attributes_of(Node& page) {
  PageAttributes attributes;
  if (QPDFObjectHandle unit = page.object.getKey("/UserUnit"); unit.isNumber() && unit.getNumericValue() > 0) {
    attributes.user_unit = unit.getNumericValue();
  } else if (!unit.isNull()) {
    attributes.fault = "its /UserUnit is not a positive number";
  }
  if (!page.rotate.isNull() && (!page.rotate.isNumber() || std::fmod(page.rotate.getNumericValue(), 90) != 0)) {
    attributes.fault = "its /Rotate is not a multiple of 90";
  }
  if (!has_area(page.media_box)) attributes.fault = "it has no /MediaBox with an area, so its size is a guess";
  return attributes;
}

std::vector<PageAttributes> walk(QPDF& file) {
  std::vector<PageAttributes> pages;
  std::set<QPDFObjGen> opened;  // A tree that loops must end all the same.
  for (std::vector<Node> pending{{file.getRoot().getKey("/Pages")}}; !pending.empty();) {
    Node node = std::move(pending.back());
    pending.pop_back();
    if (!node.object.isDictionary()) continue;
    if (node.object.hasKey("/MediaBox")) node.media_box = node.object.getKey("/MediaBox");
    if (node.object.hasKey("/Rotate")) node.rotate = node.object.getKey("/Rotate");
    QPDFObjectHandle kids = node.object.getKey("/Kids");
    if (!kids.isArray()) {
      pages.push_back(attributes_of(node));
      continue;
    }
    const auto is_new = [&](QPDFObjectHandle& object) {
      return !object.isIndirect() || opened.insert(object.getObjGen()).second;
    };
    if (!is_new(node.object) || !is_new(kids)) continue;
    for (int kid = kids.getArrayNItems(); kid-- > 0;)
      pending.push_back({kids.getArrayItem(kid), node.media_box, node.rotate});
  }
  return pages;
}

}  // namespace

std::vector<PageAttributes> read_page_tree(const Source& source, const std::string& password) {
  try {
    QPDF file;
    file.setSuppressWarnings(true);
    file.processFile(fmt::format("/proc/self/fd/{}", source.descriptor()).c_str(), password.c_str());
    return walk(file);
  } catch (const QPDFExc& error) {
    // qpdf refuses a wrong password even where it would need none.
    return error.getErrorCode() == qpdf_e_password && !password.empty() ? read_page_tree(source, "")
                                                                        : std::vector<PageAttributes>();
  } catch (const std::runtime_error&) {  // A renderer has opened the file, and may repair more than qpdf can.
    return {};
  } catch (const std::logic_error&) {
    return {};
  }
}

}  // namespace tilefeed::io
