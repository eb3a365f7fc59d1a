// The two ways to render a PDF. Each runs in processes of its own, which can be ended when a page takes too long.
#pragma once

#include "io/codec.hpp"
#include "io/pdf/replies.hpp"

namespace tilefeed::io {

std::vector<PagePoints> poppler_page_sizes(const Source& source, const ReadOptions& options);
DecodedImage render_with_poppler(const Source& source, const Header& header, const ReadOptions& options);
/// Ends the processes that have rendered ahead in this file.
void forget_in_poppler(std::uint64_t file_id) noexcept;

std::vector<PagePoints> pdfium_page_sizes(const Source& source, const ReadOptions& options);
DecodedImage render_with_pdfium(const Source& source, const Header& header, const ReadOptions& options);
/// Makes the waiting processes close this file.
void forget_in_pdfium(std::uint64_t file_id) noexcept;

/// Throws the DecodeError for a file that the password, or the lack of one, does not open.
[[noreturn]] void fail_locked(const PdfOptions& options);

}  // namespace tilefeed::io
