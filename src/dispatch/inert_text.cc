#include "dispatch/inert_text.h"

#include <re2/re2.h>

#include "base/text.h"
#include "http/url.h"

namespace patchvet::dispatch {
namespace {

enum class Place { kWithinLine, kStartOfLine };

struct Rule {
  LazyRE2 pattern;
  const char* replacement;
  Place place = Place::kWithinLine;
};

// Nothing is removed, so that no two parts join into something new.
const Rule kRules[] = {
    {{R"([\p{Cc}\p{Cf}\p{Zl}\p{Zp}])"}, " "},
    {{R"((^|[^[:alnum:]])@)"}, "\\1＠"},
    // References, which a keyword before them would close: #1, !1, GH-1, [issue:1], a URL, KEY-1.
    {{R"(#(\d))"}, "＃\\1"},
    {{R"(!(\d))"}, "！\\1"},
    {{R"(&(\d|\w+;))"}, "＆\\1"},
    {{R"((?i)(g[hl])-(\d))"}, "\\1‑\\2"},
    {{R"(\[(\w+):)"}, "[\\1∶"},
    {{"://"}, "∶//"},
    {{R"((?i)(www)\.)"}, "\\1․"},
    {{R"(((?i:clos|fix|resolv|implement).*[A-Z][A-Z\d_]+)-(\d))"}, "\\1‑\\2"},
    // Markup.
    {{"`"}, "'"},
    {{"<([[:alpha:]/!?])"}, "‹\\1"},
    {{R"(\]\()"}, "] ("},
    {{R"(\*\*\*)"}, "∗∗∗"},  // Also ***NO_CI***.
    {{R"((?i)\[([^\[\]]*(?:skip|no[ _-]*ci)[^\[\]]*)\])"}, "(\\1)"},
    // Trailers, and skip-checks. A forge that wraps a line may start the next at any space.
    {{R"((\s[[:alnum:]]+-[[:alnum:]-]+\s*):)"}, "\\1∶"},
    {{R"(^([[:alnum:]]+-[[:alnum:]-]+\s*):)"}, "\\1∶", Place::kStartOfLine},
    // GitLab's quick actions, the end of a commit's message, and orders to `git rebase`.
    {{R"(^(\s*)/(\pL))"}, "\\1∕\\2", Place::kStartOfLine},
    {{R"(^(\s*)---)"}, "\\1‑‑‑", Place::kStartOfLine},
    {{R"(^(\s*(?:fixup|squash|amend))!)"}, "\\1！", Place::kStartOfLine},
};

std::string Disarm(std::string line, Place place) {
  // One replacement can complete another's pattern, as in nested brackets. Each uses up an ASCII
  // character that it needs, so this ends.
  for (bool changed = true; changed;) {
    changed = false;
    for (const Rule& rule : kRules) {
      if (rule.place == Place::kStartOfLine && place != rule.place) continue;
      changed |= RE2::GlobalReplace(&line, *rule.pattern, rule.replacement) > 0;
    }
  }
  return line;
}

// At most `limit` characters of valid UTF-8.
std::string Cut(std::string_view text, size_t limit) {
  if (CountCodePoints(text) <= limit) return std::string(text);
  return FromCodePoints(ToCodePoints(text).substr(0, limit - 1)) + "…";
}

std::string Inert(std::string_view text, size_t limit, Place place) {
  const std::string clean = http::WithoutCredentials(std::string(Trim(text)));
  return Cut(Trim(Disarm(Cut(clean, limit), place)), limit);
}

}  // namespace

std::string InertLine(std::string_view text, size_t limit) {
  return Inert(text, limit, Place::kStartOfLine);
}

std::string InertPhrase(std::string_view text, size_t limit) {
  return Inert(text, limit, Place::kWithinLine);
}

std::string InertCode(std::string_view text, size_t limit) {
  const std::string line = InertPhrase(text, limit);
  return "`" + (line.empty() ? " " : line) + "`";
}

std::string InertBlock(std::string_view text, size_t limit) {
  constexpr size_t kLongestLine = 1000;
  const std::string part = Abbreviate(http::WithoutCredentials(std::string(Trim(text))), limit);
  std::string block = "```text\n";
  // Indented, as git takes no such line for a trailer.
  for (const std::string_view line : Lines(part))
    block +=
        line.empty() ? "\n" : "  " + Disarm(Cut(line, kLongestLine), Place::kStartOfLine) + "\n";
  return block + "```\n";
}

}  // namespace patchvet::dispatch
