# The libraries that tilefeed::io links. The build and the installed package both read this file, and set
# `tilefeed_find_mode` to REQUIRED or QUIET.
find_package(GIF 5.1 ${tilefeed_find_mode})
find_package(JPEG ${tilefeed_find_mode})
find_package(PNG ${tilefeed_find_mode})
find_package(TIFF 4.5 ${tilefeed_find_mode})  # The first with error handlers for each file.
find_package(PkgConfig ${tilefeed_find_mode})
if(PKG_CONFIG_FOUND)
  pkg_check_modules(tilefeed_deflate ${tilefeed_find_mode} IMPORTED_TARGET libdeflate)
  pkg_check_modules(tilefeed_exif ${tilefeed_find_mode} IMPORTED_TARGET libexif)
  pkg_check_modules(tilefeed_qpdf ${tilefeed_find_mode} IMPORTED_TARGET libqpdf)
  pkg_check_modules(tilefeed_avif QUIET IMPORTED_TARGET libavif>=0.11)
  pkg_check_modules(tilefeed_jpeg2000 QUIET IMPORTED_TARGET libopenjp2>=2.4)
  pkg_check_modules(tilefeed_webp ${tilefeed_find_mode} IMPORTED_TARGET libwebpdemux libwebp)
endif()

set(tilefeed_codecs GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF
  PkgConfig::tilefeed_deflate PkgConfig::tilefeed_exif PkgConfig::tilefeed_qpdf PkgConfig::tilefeed_webp)
