// PyPI: requirements files, pyproject.toml, Pipfile, setup.cfg and setup.py.
#include <algorithm>
#include <tuple>

#include <absl/strings/ascii.h>

#include "base/document.h"
#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/dependencies/package_index.h"
#include "gates/file_kinds.h"
#include "gates/lexical/literals.h"
#include "syntax/source_text.h"

namespace patchvet::python {
namespace {

Requirement FromUrl(std::string_view name, std::string_view url, uint32_t line) {
  Requirement found{.line = line, .is_local = url.starts_with("file:") || !Contains(url, "://")};
  if (name.empty()) name = Split(SplitOnce(url, "#egg=").second, '&')[0];
  url = url.substr(0, url.find('#'));
  if (const size_t at = url.rfind('@');
      at != std::string_view::npos && !Contains(url.substr(at), "/")) {
    found.constraint = url.substr(at + 1);
    url = url.substr(0, at);
  }
  found.origin = url;
  found.name = name.empty() ? url : name;
  return found;
}

// "name[extras] constraint ; marker" or "name @ url", as in PEP 508.
void AddRequirement(std::string_view text, uint32_t line, Manifest& manifest) {
  text = Trim(text.substr(0, std::min(text.find(';'), text.find(" --"))));
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || Contains("._-", {&c, 1}); };
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, in_name));
  if (name.empty() || !absl::ascii_isalnum(name[0])) return;
  std::string_view rest = Trim(text.substr(name.size()));
  if (rest.starts_with('[')) rest = Trim(rest.substr(rest.find(']') + 1));
  if (rest.ends_with('\\')) rest = Trim(rest.substr(0, rest.size() - 1));

  if (rest.starts_with('@')) {
    manifest.requirements.push_back(FromUrl(name, Trim(rest.substr(1)), line));
  } else if (Contains(rest, "://") && !Contains(text, " ")) {
    manifest.requirements.push_back(FromUrl("", text, line));
  } else if (rest.empty() || Contains("=<>!~(", rest.substr(0, 1))) {
    manifest.requirements.push_back({.name = std::string(name),
                                     .constraint = std::string(rest),
                                     .line = line,
                                     .is_exact = Contains(rest, "==") && !Contains(rest, "*")});
  }
}

// Another index can serve any package, so it counts as a dependency itself.
void AddIndex(std::string_view url, uint32_t line, Manifest& manifest) {
  if (!Contains(url, "://")) return;
  manifest.requirements.push_back(
      {.name = std::string(url), .constraint = "index", .origin = std::string(url), .line = line});
}

Manifest ReadRequirementsFile(std::string_view text) {
  Manifest manifest;
  const bool compiled = Contains(text, "# via");
  uint32_t number = 0;
  for (const std::string_view whole : Lines(text)) {
    ++number;
    const std::string_view line =
        Trim(whole.substr(0, std::min(whole.find(" #"), whole.find("\t#"))));
    const size_t word_end = std::min(line.find_first_of(" ="), line.size());
    const std::string_view value = Trim(line.substr(std::min(word_end + 1, line.size())));
    if (IsOneOf(line.substr(0, word_end), "-i --index-url --extra-index-url -f --find-links")) {
      AddIndex(value, number, manifest);
    } else if (IsOneOf(line.substr(0, word_end), "-e --editable")) {
      AddRequirement(Contains(value, "://") ? value : "", number, manifest);
    } else {
      AddRequirement(line, number, manifest);
    }
  }
  for (Requirement& requirement : manifest.requirements) {
    requirement.is_indirect = compiled && requirement.origin.empty();
  }
  return manifest;
}

void AddList(const Document& list, Manifest& manifest) {
  for (const Document& item : list.items) AddRequirement(item.text, item.line, manifest);
}

// Poetry's and Pipenv's `name = "constraint"` or `name = {...}`.
void AddTable(const Document& table, Manifest& manifest) {
  for (const Document& entry : table.items) {
    if (entry.key == "python" || entry.key.empty()) continue;
    const Document& spec = entry.At(0).key.empty() && entry.At(0).present ? entry.At(0) : entry;
    const std::string constraint =
        spec.text + spec["version"].text + spec["rev"].text + spec["tag"].text + spec["ref"].text;
    manifest.requirements.push_back(
        {.name = entry.key,
         .constraint = constraint,
         .origin = spec["git"].text + spec["url"].text,
         .line = entry.line,
         .is_exact = !constraint.empty() && constraint.find_first_of("^~<>!*") == std::string::npos,
         .is_local = spec["path"].present || spec["workspace"].present});
  }
}

Manifest ReadToml(const Document& file) {
  const Document& project = file["project"];
  const Document& tool = file["tool"];
  const Document& poetry = tool["poetry"];
  Manifest manifest{.own_name = (project["name"].present ? project : poetry)["name"].text};
  for (const Document* list : {&project["dependencies"], &file["build-system"]["requires"],
                               &tool["uv"]["dev-dependencies"]}) {
    AddList(*list, manifest);
  }
  for (const Document* groups : {&project["optional-dependencies"], &file["dependency-groups"],
                                 &tool["pdm"]["dev-dependencies"]}) {
    for (const Document& group : groups->items) AddList(group, manifest);
  }
  for (const Document& env : tool["hatch"]["envs"].items) AddList(env["dependencies"], manifest);
  for (const Document* table : {&poetry["dependencies"], &poetry["dev-dependencies"],
                                &tool["uv"]["sources"], &file["packages"], &file["dev-packages"]}) {
    AddTable(*table, manifest);
  }
  for (const Document& group : poetry["group"].items) AddTable(group["dependencies"], manifest);
  for (const Document* indexes : {&poetry["source"], &tool["uv"]["index"]}) {
    for (const Document& index : indexes->items) AddIndex(index["url"].text, index.line, manifest);
  }
  return manifest;
}

Manifest ReadSetupCfg(std::string_view text) {
  Manifest manifest;
  std::string_view section;
  bool in_list = false;
  uint32_t number = 0;
  for (std::string_view line : Lines(text)) {
    ++number;
    line = line.substr(0, line.find('#'));
    if (line.starts_with('[')) section = Trim(line);
    if (!line.empty() && !absl::ascii_isspace(line[0])) {
      const size_t sign = line.find_first_of("=:");
      const std::string_view key = Trim(line.substr(0, sign));
      line = line.substr(sign + 1);
      if (section == "[metadata]" && key == "name") manifest.own_name = Trim(line);
      in_list =
          section == "[options.extras_require]" ||
          (section == "[options]" && IsOneOf(key, "install_requires setup_requires tests_require"));
    }
    if (in_list) AddRequirement(line, number, manifest);
  }
  return manifest;
}

// setup.py is a program and is not run. This reads the strings in lists that are assigned to a
// name such as `install_requires` or `extras_require`.
Manifest ReadSetupPy(std::string_view text) {
  static const RE2 kAssignment(
      R"((?i)(requires?|requirements|reqs|deps|dependencies|extras)["']?\s*(\+?=|:)\s*[\[{]$)");
  constexpr size_t kLookBack = 40;
  const syntax::SourceText lines(text);
  Manifest manifest;
  size_t at = 0;
  std::string open;  // The brackets entered since such an assignment.
  for (const Literal& literal : FindLiterals(text, *NotationOf("setup.py"))) {
    for (; at < literal.begin; ++at) {
      const size_t from = at - std::min(at, kLookBack);
      const char c = text[at];
      if ((c == '[' || c == '{' || c == '(') &&
          (!open.empty() || RE2::PartialMatch(text.substr(from, at + 1 - from), kAssignment))) {
        open += at > 0 && c == '[' && absl::ascii_isalnum(text[at - 1]) ? '(' : c;
      }
      if ((c == ']' || c == '}' || c == ')') && !open.empty()) open.pop_back();
    }
    at = literal.end;
    if (literal.is_comment || !open.ends_with('[') || literal.end - literal.begin < 2) continue;
    AddRequirement(text.substr(literal.begin + 1, literal.end - literal.begin - 2),
                   lines.LineOf(literal.begin), manifest);
  }
  return manifest;
}

std::optional<Manifest> ReadDeclarations(std::string_view path, std::string_view text) {
  const std::string_view name = BaseName(path);
  if (name == "setup.py") return ReadSetupPy(text);
  if (name == "setup.cfg") return ReadSetupCfg(text);
  if (IsOneOf(Extension(name), ".txt .in")) return ReadRequirementsFile(text);
  const std::optional<Document> file = ParseToml(text);
  return file ? std::optional(ReadToml(*file)) : std::nullopt;
}

// PEP 440, without regard to local labels.
auto VersionKey(std::string_view version) {
  static const LazyRE2 kParts = {
      R"(^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[._-]?(a|b|c|rc|pre)(?:lpha|eta|view)?[._-]?(\d*))?)"
      R"((?:(-\d+|[._-]?(?:post|rev|r)[._-]?\d*))?([._-]?dev[._-]?\d*)?)"};
  std::string epoch, release, phase, pre, post, development;
  RE2::PartialMatch(AsciiLower(version), *kParts, &epoch, &release, &phase, &pre, &post,
                    &development);
  const auto number = [](std::string_view part) {
    return ParseNumber(part.substr(part.find_last_not_of("0123456789") + 1)).value_or(0);
  };
  // The phases sort as these letters do: development, "a", "b", candidate, final.
  if (phase.size() > 1) phase = "c";
  if (phase.empty() && (development.empty() || !post.empty())) phase = "f";
  return std::tuple(number(epoch), ReleaseOf(release), phase, number(pre), !post.empty(),
                    number(post), development.empty(), number(development));
}

std::weak_ordering CompareVersions(std::string_view a, std::string_view b) {
  return VersionKey(a) <=> VersionKey(b);
}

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
    "rest_framework:djangorestframework corsheaders:django-cors-headers "
    "django_filters:django-filter "
    "skimage:scikit-image sklearn:scikit-learn win32api:pywin32 win32com:pywin32 "
    "win32con:pywin32";

std::string NeededBy(std::string_view module) {
  const std::string_view top = module.substr(0, module.find('.'));
  // Private modules, protobuf's output and type stubs' helpers come from builds and tools.
  if (top.starts_with('_') || Contains(top, "_pb2") || IsOneOf(top, kStandardModules)) return "";
  return std::string(top);
}

bool MayProvide(std::string_view package, std::string_view needed) {
  return IsNamedAfter(package, needed, "* py* *py *python *io *lib *2 *3 *4") ||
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

std::span<const PackageIndex> Indexes() {
  static const PackageIndex kIndex = {
      .name = "pypi",
      .osv_name = "PyPI",
      .manifests =
          "pyproject.toml Pipfile setup.cfg setup.py *requirements*.txt *requirements*.in "
          "requirements/*.txt requirements/*.in",
      .default_manifest = "pyproject.toml or a requirements file",
      .read_manifest = ReadDeclarations,
      .other_declarations = "tox.ini noxfile.py environment*.y*ml setup.py Cargo.toml",
      .lock_files_declare = true,
      .normal_name = DashedName,
      .compare_versions = CompareVersions,
      .needed_by = NeededBy,
      .known_module = {R"((?m)^[ \t]*(?:from|import)[ \t]+([\w.]+))"},
      .may_provide = MayProvide,
      .is_installed = IsInstalled,
  };
  return {&kIndex, 1};
}

}  // namespace patchvet::python
