# frozen_string_literal: true

# RUBYOPT loads this into every Ruby process of a test command, Bundler's and Rake's too. It waits
# for a test framework to appear. It loads no library, since that could choose a version before
# Bundler does, or hide a `require` that the project lacks.
return unless ENV.key?('PATCHVET_REPORT')

require_relative 'patchvet_session'
require_relative 'patchvet_minitest'
require_relative 'patchvet_rspec'

name_of = Module.instance_method(:name) # A class may have a `name` of its own.
TracePoint.new(:class) do |opened|
  case name_of.bind(opened.self).call
  when 'Minitest' then opened.self.singleton_class.prepend(Patchvet::MinitestHooks::Run)
  when 'Minitest::Runnable' then opened.self.singleton_class.prepend(Patchvet::MinitestHooks::Suite)
  when 'RSpec::Core::Runner' then opened.self.prepend(Patchvet::RSpecHooks::Runner)
  when 'RSpec::Core::Configuration' then opened.self.prepend(Patchvet::RSpecHooks::Configuration)
  when 'RSpec::Core::Reporter' then opened.self.prepend(Patchvet::RSpecHooks::Reporter)
  end
end.enable

Patchvet::MinitestHooks.guard_loading if $PROGRAM_NAME.match?(/\A-e\z|rake_test_loader\.rb\z/)
at_exit { Patchvet::Session.leave($!) } # Registered first, so it runs last.
