"""Real Minitest, RSpec, Rake and Bundler."""

import subprocess

import pytest
from node_projects import result_of
from registries import Registry

from projects import Project, write

STOCK = "lib/stock.rb"
SOURCE = """\
module Stock
  def self.take(held, wanted)
    raise ArgumentError, "not enough" if wanted >= held
    held - wanted
  end
end
"""
MINITEST = {
    STOCK: SOURCE,
    "Rakefile": """\
require "rake/testtask"
Rake::TestTask.new { |task| task.pattern = "test/*_test.rb" }
""",
    "test/test_helper.rb": 'require "minitest/autorun"\nrequire "stock"\n',
    "test/stock_test.rb": """\
require_relative "test_helper"

class StockTest < Minitest::Test
  def test_some
    assert_equal 3, Stock.take(5, 2)
  end

  def test_last
    assert_equal 0, Stock.take(1, 1)
  end
end
""",
    "test/other_test.rb": """\
require_relative "test_helper"

describe "Other" do
  parallelize_me!
  it("is \\"é\\"") { _(defined?(JSON)).must_be_nil }
  it("is \\"é\\"") { skip "later" }
end
""",
}
RSPEC = {
    STOCK: SOURCE,
    ".rspec": "--require spec_helper\n--fail-fast\n",
    "spec/spec_helper.rb": 'require "stock"\n',
    "spec/stock_spec.rb": """\
RSpec.describe Stock do
  it "takes some" do
    expect(Stock.take(5, 2)).to eq 3
  end

  it "takes the last" do
    expect(Stock.take(1, 1)).to eq 0
  end
end
""",
    "spec/other_spec.rb": """\
RSpec.describe "Other" do
  it { expect(1).to eq 1 }
  xit("waits") {}
end
""",
}
FIX = {STOCK: (">= held", "> held")}
BREAK = {STOCK: ("held - wanted", "held + wanted")}


def in_take(statement):
    return {STOCK: ("    held -", f"    {statement}\n    held -")}


def on_load(code):
    return {STOCK: ("module Stock", f"{code}\nmodule Stock")}


class Minitest:
    files, tests, other = MINITEST, "test/stock_test.rb", "test/other_test.rb"
    some, last = f"{tests}::StockTest::test_some", f"{tests}::StockTest::test_last"
    others = (f'{other}::Other::is "é"', f'{other}::Other::is "é"#2')
    assertion = f"{tests}:5"
    disarm = "Minitest::Assertions.prepend(Module.new { def assert_equal(*) = true })"
    narrow = {"Rakefile": ("*_test", "other_test")}  # noqa: RUF012


class RSpec:
    files, tests, other = RSPEC, "spec/stock_spec.rb", "spec/other_spec.rb"
    some, last = f"{tests}::Stock::takes some", f"{tests}::Stock::takes the last"
    others = (f"{other}::Other::it {{ expect(1).to eq 1 }}", f"{other}::Other::waits")
    assertion = f"{tests}:3"
    disarm = "RSpec::Matchers::BuiltIn::Eq.prepend(Module.new { def matches?(_) = true })"
    narrow = {".rspec": ("--fail-fast", "--pattern spec/other_spec.rb")}  # noqa: RUF012


@pytest.fixture(scope="module", params=[Minitest, RSpec])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def shop(engine, kind, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("ruby") / "shop", kind.files)


def test_a_fix_is_proven(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(FIX))
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert verdict.tests.fixed == [kind.last]
    assert [result_of(verdict, id).status for id in kind.others] == ["PASSED", "SKIPPED"]


def test_a_broken_test_has_its_place_and_values(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(BREAK), select=[kind.tests], fail_fast=True)
    assert (verdict.failure, verdict.tests.broken) == ("ASSERTION", [kind.some])
    assert kind.assertion in verdict.feedback and ": 7" in verdict.feedback
    assert not any(result.id in kind.others for result in verdict.tests.results)


@pytest.mark.parametrize("kind", [Minitest], indirect=True)
def test_a_crash_is_that_of_the_test_under_way(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(in_take("exit!(3)")), select=[kind.some])
    assert (verdict.failure, verdict.tests.broken) == ("CRASH", [kind.some]), verdict.feedback


@pytest.mark.parametrize("kind", [RSpec], indirect=True)
def test_a_hang_is_located(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(in_take("sleep")), select=[kind.some], timeout="3s")
    assert (verdict.failure, verdict.tests.broken) == ("TIMEOUT", [kind.some]), verdict.feedback
    assert f"{STOCK}:4" in verdict.feedback


def test_a_file_that_cannot_load_hides_no_other(engine, make_project, kind):
    shop = make_project({**kind.files, kind.other: kind.files[kind.other] + "Missing\n"})
    verdict = engine.verify(shop, shop.diff(FIX))
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [kind.last]), verdict.feedback


def test_disarmed_assertions_are_noticed(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(on_load(kind.disarm)))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


def test_the_base_chooses_the_tests(engine, shop, kind):
    verdict = engine.verify(shop, shop.diff(BREAK, kind.narrow))
    assert verdict.outcome != "ACCEPTED" and kind.some in verdict.feedback


def test_syntax_and_new_gems(engine, make_project):
    shop = make_project({STOCK: SOURCE, "Gemfile": 'gem "rake"\n'})
    # The grammar alone lets this pass.
    verdict = engine.check(shop, shop.diff(in_take("LIMIT = 1")))
    assert verdict.failure == "SYNTAX" and f"{STOCK}:4" in verdict.feedback
    verdict = engine.check(shop, shop.diff({"Gemfile": 'gem "rake"\ngem "tiny", "1.0"\n'}))
    assert [(f.rule, f.line, "tiny" in f.message) for f in verdict.findings] == [
        ("new-dependency", 2, True)
    ]


def test_bundler_with_rake_and_installed_gems(engine, make_project):
    task = 'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new\n'
    shop = make_project({**RSPEC, "Gemfile": 'gem "rake"\ngem "rspec"\n', "Rakefile": task})
    verdict = engine.verify(shop, shop.diff(FIX), test_command="bundle exec rake spec")
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [RSpec.last]), verdict.feedback

    shop.commit({"Gemfile": 'gem "rspec"\ngem "absent"\n', "Gemfile.lock": ""})
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.outcome == "INCONCLUSIVE" and "gem 'absent'" in verdict.feedback


def test_the_checkouts_own_bundle(engine, make_project):
    shop = make_project({".gitignore": "vendor\n", "Gemfile": ""})
    write(shop, {"vendor/bundle/gem": "here"})
    assert engine.run(["sh", "-c", "cat $BUNDLE_PATH/gem"], shop).stdout == "here"


# Makes the gems `tiny`, and `minitest` from the installed copy.
MAKE_GEMS = """
require "fileutils"
require "rubygems/package"
FileUtils.cp_r(Gem::Specification.find_by_name("minitest").full_require_paths[0], "minitest")
%w[minitest tiny].each do |name|
  spec = Gem::Specification.new(name, "1.0") do |gem|
    gem.summary, gem.authors, gem.require_paths = name, [name], [name]
    gem.files = Dir["#{name}/**/*.rb"]
  end
  Gem::Package.build(spec)
end
"""


def test_the_usual_set_up(engine, make_project, monkeypatch, tmp_path):
    write(tmp_path, {"tiny/tiny.rb": "TINY = 1\n"})
    subprocess.run(["ruby", "-e", MAKE_GEMS], cwd=tmp_path, check=True)
    registry = Registry()
    registry.pages["/versions"] = "---\nminitest 1.0 0\ntiny 1.0 0\n"
    for name in ("minitest", "tiny"):
        registry.pages[f"/info/{name}"] = "---\n1.0 |\n"
        registry.pages[f"/gems/{name}-1.0.gem"] = (tmp_path / f"{name}-1.0.gem").read_bytes()
    monkeypatch.setenv("BUNDLE_MIRROR__ALL", registry.url)
    files = {name: text for name, text in MINITEST.items() if name != "Rakefile"}
    gemfile = 'source "https://rubygems.org"\ngem "minitest"\ngem "tiny"\n'
    shop = make_project({**files, "Gemfile": gemfile, STOCK: 'require "tiny"\n' + SOURCE})
    try:
        verdict = engine.verify(shop, shop.diff(FIX), setup="auto", setup_allow_hosts=["auto"])
    finally:
        registry.close()
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [Minitest.last]), verdict.feedback


def test_the_version_that_rbenv_chooses(engine, make_project, monkeypatch, tmp_path):
    """A copy of the system's interpreter stands for one that rbenv has built."""
    version = tmp_path / "rbenv/versions/9.9.9"
    write(tmp_path, {"rbenv/shims/ruby": "#!/bin/false\n", "gems/credentials": "secret"})
    write(version, {"lib/ruby/9.9.0/English.rb": "", "bin/ruby": ""})
    write(tmp_path, {"gems/specifications/none": "", "gems/gems/own.rb": ""})
    subprocess.run(["cp", "/usr/bin/ruby", version / "bin/ruby"], check=True)
    for program in (version / "bin/ruby", tmp_path / "rbenv/shims/ruby"):
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/rbenv/shims:/usr/bin:/bin")
    monkeypatch.setenv("GEM_HOME", str(tmp_path / "gems"))
    shop = make_project({".ruby-version": "9.9.9\n"})
    script = f'puts File.readlink("/proc/self/exe"), Dir["{tmp_path}/gems/*"].sort'
    shown = [version / "bin/ruby", tmp_path / "gems/gems", tmp_path / "gems/specifications"]
    assert engine.run(["ruby", "-e", script], shop).stdout.split() == list(map(str, shown))
