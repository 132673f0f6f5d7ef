// libcurl, loaded when it is first needed. Linked in the usual way, it and its two dozen libraries
// would load at every start.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include "base/status.h"

namespace patchvet::http {

struct Curl {
  static const Curl& Get() {
    static const Curl kCurl;
    return kCurl;
  }

  void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define PATCHVET_FROM_CURL(name)                                                           \
  decltype(curl_##name)* name =                                                            \
      library != nullptr ? reinterpret_cast<decltype(name)>(dlsym(library, "curl_" #name)) \
                         : nullptr
  // NOLINTEND(bugprone-macro-parentheses)
  PATCHVET_FROM_CURL(global_init);
  PATCHVET_FROM_CURL(easy_init);
  PATCHVET_FROM_CURL(easy_cleanup);
  PATCHVET_FROM_CURL(easy_setopt);
  PATCHVET_FROM_CURL(easy_getinfo);
  PATCHVET_FROM_CURL(easy_perform);
  PATCHVET_FROM_CURL(easy_strerror);
  PATCHVET_FROM_CURL(easy_escape);
  PATCHVET_FROM_CURL(slist_append);
  PATCHVET_FROM_CURL(slist_free_all);
  PATCHVET_FROM_CURL(getdate);
  PATCHVET_FROM_CURL(url);
  PATCHVET_FROM_CURL(url_set);
  PATCHVET_FROM_CURL(url_get);
  PATCHVET_FROM_CURL(url_cleanup);
  PATCHVET_FROM_CURL(url_strerror);
  PATCHVET_FROM_CURL(free);
#undef PATCHVET_FROM_CURL

  // Unless this is OK, call none of the above.
  absl::Status status = url_strerror != nullptr && global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK
                            ? absl::OkStatus()
                            : absl::FailedPreconditionError(
                                  "HTTP and URLs need libcurl.so.4, from 7.80 on; install libcurl");
};

}  // namespace patchvet::http
