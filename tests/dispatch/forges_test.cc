// What needs no server: where a remote's forge is, and whether a delivery is signed.
#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "dispatch/forges/location.h"
#include "dispatch/forges/signature.h"

namespace patchvet::dispatch {
namespace {

using testing::HasSubstr;

// The API, the project and the origin that git may send the token to; or else the error.
std::string Locate(const std::string& remote, ForgeLocation location = {}) {
  if (const absl::Status status = location.Complete(remote); !status.ok())
    return std::string(Message(status));
  return location.api_url + ' ' + location.project + ' ' + location.Access({}).origin;
}

TEST(ForgeLocationTest, FollowsFromTheRemote) {
  for (const char* remote : {"git@github.com:a/b.git", "https://u:p@GitHub.com:443/a/b/",
                             "ssh://git@ssh.github.com:443/a/b.git"}) {
    EXPECT_EQ(Locate(remote), "https://api.github.com a/b https://github.com");
  }
  EXPECT_EQ(Locate("git@gitlab.com:a/b/c.git"),
            "https://gitlab.com/api/v4 a/b/c https://gitlab.com");
  EXPECT_EQ(Locate("https://git.example/a/b", {"GitHub"}),
            "https://git.example/api/v3 a/b https://git.example");
  EXPECT_EQ(Locate("https://git.example:3000/tea/a/b.git", {"gitea"}),
            "https://git.example:3000/tea/api/v1 a/b https://git.example:3000");
  EXPECT_EQ(Locate("https://git.example/lab/a/b/c", {"gitlab", "https://git.example/lab/api/v4"}),
            "https://git.example/lab/api/v4 a/b/c https://git.example");
}

TEST(ForgeLocationTest, RefusesWhatIsUnclearOrUnsafe) {
  EXPECT_THAT(Locate("https://github.com.git.example/a/b"), HasSubstr("say which forge"));
  EXPECT_THAT(Locate("https://git.example/a/b", {"other"}), HasSubstr("github, gitlab, gitea"));
  EXPECT_THAT(Locate("http://git.example/a/b", {"gitea"}), HasSubstr("plain HTTP"));
  EXPECT_THAT(Locate("/srv/git/b", {"gitea"}), HasSubstr("give `api_url` and `project`"));
  EXPECT_THAT(Locate("git@git.example:a/b", {"gitea", "", "a/.."}), HasSubstr("OWNER/NAME"));
  EXPECT_THAT(Locate("https://u:hunter2@git.example/a/b"), testing::Not(HasSubstr("hunter2")));
}

bool IsSigned(const ForgeKind& kind, const std::map<std::string, std::string>& headers,
              std::string_view body, const std::string& secret) {
  return kind.is_signed({{headers}, body}, secret);
}

TEST(SignatureTest, MatchesGitHubsPublishedExample) {
  const std::string secret = "It's a Secret to Everybody";
  const std::string digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  for (const std::string body : {"Hello, World!", "Hello, World?"}) {
    const bool right = body.ends_with('!');
    EXPECT_EQ(IsSigned(GitHub(), {{"x-hub-signature-256", "sha256=" + digest}}, body, secret),
              right);
    EXPECT_EQ(IsSigned(Gitea(), {{"x-gitea-signature", digest}}, body, secret), right);
    EXPECT_FALSE(IsSigned(Gitea(), {{"x-gitea-signature", digest.substr(0, 32)}}, body, secret));
    EXPECT_FALSE(IsSigned(GitHub(), {}, body, secret));
  }
}

TEST(SignatureTest, GitLabsSigningTokenCoversTheBodyAndTheTime) {
  const std::string secret = "whsec_" + absl::Base64Escape("made-up key");
  const auto sent = [](time_t seconds_ago) -> std::map<std::string, std::string> {
    const std::string time = std::to_string(std::time(nullptr) - seconds_ago);
    const std::string digest = absl::Base64Escape(HmacSha256("made-up key", "7." + time + ".{}"));
    return {{"webhook-id", "7"},
            {"webhook-timestamp", time},
            {"webhook-signature", "v1,x v1," + digest}};
  };
  EXPECT_TRUE(IsSigned(GitLab(), sent(10), "{}", secret));
  EXPECT_FALSE(IsSigned(GitLab(), sent(10), "[]", secret));
  EXPECT_FALSE(IsSigned(GitLab(), sent(600), "{}", secret));
  EXPECT_FALSE(IsSigned(GitLab(), {{"x-gitlab-token", secret}}, "{}", secret));
}

}  // namespace
}  // namespace patchvet::dispatch
