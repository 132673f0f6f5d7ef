#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "ecosystems/python/python_manifests.h"
#include "gates/dependencies/package_index.h"
#include "gates/dependencies/versions.h"
#include "gates/file_kinds.h"

namespace patchvet {
namespace {

// Of every recent Python 3, since a project supports more than the one that is installed.
constexpr std::string_view kStandardModules =
    "abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit "
    "audioop base64 bdb binascii binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk "
    "cmath cmd code codecs codeop collections colorsys compileall compression concurrent "
    "configparser contextlib contextvars copy copyreg crypt csv ctypes curses dataclasses "
    "datetime dbm decimal difflib dis distutils doctest dummy_threading email encodings ensurepip "
    "enum errno faulthandler fcntl filecmp fileinput fnmatch formatter fractions ftplib functools "
    "gc genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http "
    "idlelib imaplib imghdr imp importlib inspect io ipaddress itertools json keyword lib2to3 "
    "linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder "
    "msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator "
    "optparse os ossaudiodev parser pathlib pdb pickle pickletools pipes pkgutil platform "
    "plistlib poplib posix posixpath pprint profile profiling pstats pty pwd py_compile pyclbr "
    "pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter runpy "
    "sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket "
    "socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string "
    "stringprep struct subprocess sunau symbol symtable sys sysconfig syslog tabnanny tarfile "
    "telnetlib tempfile termios test textwrap this threading time timeit tkinter token tokenize "
    "tomllib trace traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest "
    "urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml "
    "xmlrpc zipapp zipfile zipimport zlib zoneinfo";

// Modules whose names do not follow from their package's, as "module:package".
constexpr std::string_view kOtherNames =
    "attr:attrs bs4:beautifulsoup4 bson:pymongo Crypto:pycryptodome Cryptodome:pycryptodomex "
    "cv2:opencv-contrib-python cv2:opencv-python cv2:opencv-python-headless fitz:pymupdf "
    "gi:pygobject google:protobuf gridfs:pymongo mpl_toolkits:matplotlib MySQLdb:mysqlclient "
    "PIL:pillow pkg_resources:setuptools pylab:matplotlib pythoncom:pywin32 pywintypes:pywin32 "
    "rest_framework:djangorestframework corsheaders:django-cors-headers django_filters:django- "
    "filter skimage:scikit-image sklearn:scikit-learn win32api:pywin32 win32com:pywin32 "
    "win32con:pywin32";

std::string NeededBy(std::string_view module) {
  const std::string_view top = module.substr(0, module.find('.'));
  // Private modules, protobuf's output and type stubs' helpers come from builds and tools.
  if (top.starts_with('_') || Contains(top, "_pb2") || IsOneOf(top, kStandardModules)) return "";
  return std::string(top);
}

bool MayProvide(std::string_view package, std::string_view needed) {
  return IsNamedAfter(package, needed) ||
         IsOneOf(std::string(needed) + ":" + std::string(package), kOtherNames);
}

bool IsInstalled(const GateInput& input, std::string_view /*importer*/, std::string_view needed) {
  const auto provides = [&](std::string_view entry) {
    // An editable install leaves nothing here but its record.
    if (entry.ends_with(".dist-info")) {
      return DashedName(Split(entry, '-')[0]) == DashedName(needed);
    }
    return entry.substr(0, entry.find('.')) == needed;
  };
  return std::ranges::any_of(input.tools.ImportFolders("python"), [&](const std::string& folder) {
    return Exists(JoinPath(folder, needed)) || std::ranges::any_of(ListFolder(folder), provides);
  });
}

}  // namespace

const PackageIndex& PythonPackageIndex() {
  static constexpr PackageIndex kPython = {
      .name = "pypi",
      .osv_name = "PyPI",
      .language_family = "python",
      .usual_manifest = "pyproject.toml or a requirements file",
      .other_declarations =
          "poetry.lock uv.lock pdm.lock Pipfile.lock pylock.toml tox.ini "
          "noxfile.py environment*.y*ml setup.py Cargo.toml",
      .is_manifest = IsPythonManifest,
      .read_manifest = ReadPythonManifest,
      .normal_name = DashedName,
      .compare_versions = ComparePythonVersions,
      .needed_by = NeededBy,
      .may_provide = MayProvide,
      .is_installed = IsInstalled};
  return kPython;
}

}  // namespace patchvet
