// Feedback and its router by themselves: what to tell a model of a verdict, and what to do next.
#include <patchvet/feedback.h>
#include <patchvet/router.h>

#include <iostream>

namespace v1 = patchvet::v1;

int main() {
  v1::Verdict verdict;
  verdict.set_outcome(v1::Outcome::REJECTED);
  verdict.set_failure(v1::Failure::SYNTAX);
  v1::Finding& finding = *verdict.add_findings();
  finding.set_severity(v1::Severity::ERROR);
  finding.set_path("tax.py");
  finding.set_line(3);
  finding.set_message("'(' was never closed");
  std::cout << patchvet::ComposeFeedback(verdict) << "\n\n";

  const auto router = patchvet::Router::Create({{"syntax", "explain, other-format, stop"}});
  if (!router.ok()) {
    std::cerr << router.status() << "\n";
    return 2;
  }
  for (size_t occurrence = 0; occurrence < 3; ++occurrence) {
    std::cout << router->StepFor(verdict, occurrence) << "\n";
  }
}
