# The libraries that tilefeed::io links. The build and the installed package both read this file, and set
# `tilefeed_find_mode` to REQUIRED or QUIET.
find_package(JPEG ${tilefeed_find_mode})
find_package(PNG ${tilefeed_find_mode})
find_package(PkgConfig ${tilefeed_find_mode})
if(PKG_CONFIG_FOUND)
  pkg_check_modules(tilefeed_exif ${tilefeed_find_mode} IMPORTED_TARGET libexif)
endif()

set(tilefeed_codecs JPEG::JPEG PNG::PNG PkgConfig::tilefeed_exif)
