# frozen_string_literal: true

module Patchvet
  # Reports the tests of Minitest, in both its styles.
  module MinitestHooks
    # Prepended to Minitest itself.
    module Run
      def run(*)
        return super if Session.running?

        @patchvet_reports = true
        Session.run { super }
      end

      # Its names in Minitest 5 and 6.
      %i[__run run_all_suites].each do |name|
        define_method(name) do |reporter, options|
          next super(reporter, options) unless @patchvet_reports

          @patchvet_reports = false # The tests may start a run of their own.
          MinitestHooks.prepare(reporter, options)
          super(reporter, options).tap { MinitestHooks.run_canary if Session.canary? }
        end
      end
    end

    # Prepended to the class of all suites.
    module Suite
      attr_accessor :patchvet_file, :patchvet_ids

      def inherited(suite)
        loading = caller_locations.find { |frame| frame.label.start_with?('<top', '<main') }
        suite.patchvet_file = loading&.path || $PROGRAM_NAME
        super
      end
    end

    # Extends the reporter that holds all others, since plugins replace those.
    module Reporter
      def prerecord(suite, name)
        id = Thread.current[:patchvet_id] = suite.patchvet_ids&.[](name)
        Report.emit('start', id: id) if id
        super
      end

      def record(result)
        id = Thread.current[:patchvet_id]
        Thread.current[:patchvet_id] = nil
        # Plugins also record what fails around a whole suite.
        MinitestHooks.outcomes(result).each do |fields|
          Report.emit(id ? 'result' : 'problem', id: id, **fields) if id || !result.passed?
        end
        Report.emit('end') unless Thread.current == Thread.main
        super
      end
    end

    class << self
      # Keeps a file of tests that fails to load from hiding the others.
      def guard_loading(main = TOPLEVEL_BINDING.receiver)
        main.define_singleton_method(:require) do |path|
          next super(path) unless path.to_s.match?(Session::TEST_FILE) && File.file?(path)

          singleton_class.remove_method(:require) # The file's own calls are left alone.
          MinitestHooks.loading(path) { require(path) }
          MinitestHooks.guard_loading
        end
      end

      def loading(path)
        Session.claim
        Session.enter(path)
        begin
          yield
        rescue ScriptError, StandardError, SystemExit, SystemStackError => e
          Session.problem(e)
        end
        Report.emit('end')
      end

      def prepare(reporter, options)
        # Not until all are known, since suites inherit from each other.
        suites = ::Minitest::Runnable.runnables.to_h { |suite| [suite, selected_in(suite)] }
        suites.each do |suite, ids|
          suite.patchvet_ids = ids
          chosen = Module.new { define_method(:runnable_methods) { ids.keys } }
          suite.singleton_class.prepend(chosen)
        end
        filtered = options.values_at(:filter, :include, :exclude).any?
        Session.list(filtered ? [] : suites.values.flat_map(&:values))
        reporter.extend(Reporter)
      end

      # One for each failure, since a teardown can add its own.
      def outcomes(result)
        return [{ status: 'passed' }] if result.failures.empty?

        result.failures.map do |failure|
          case failure
          when ::Minitest::Skip then { status: 'skipped', message: failure.message }
          when ::Minitest::UnexpectedError then Session.describe(failure.error)
          else Session.describe(failure, assertion: true)
          end
        end
      end

      # It fails as long as each of these assertions still can.
      def run_canary
        suite = Class.new(::Minitest::Test) do
          def test_canary
            [[:assert, false], [:refute, true], [:assert_equal, 1, 2], [:assert_nil, 1],
             [:assert_raises, IOError]].each do |check|
              send(*check) { nil }
              return nil
            rescue ::Minitest::Assertion
              next
            end
            flunk
          end
        end
        ::Minitest::Runnable.runnables.delete(suite)
        Report.emit('canary', status: outcomes(suite.new('test_canary').run).first[:status])
      end

      private

      # The ids by the names of their methods, in the order in which they are to run.
      def selected_in(suite)
        names = suite.runnable_methods
        ids = names.sort.to_h do |name|
          # `it` numbers its methods, so that a new one would rename those after it.
          [name, Session.id_for(file_of(suite, name), suite.name, name.sub(/\Atest_\d{4,}_/, ''))]
        end
        ids.slice(*names).select { |_, id| Session.selected?(id) }
      end

      # A class may be opened in several files, and may take tests from a shared module.
      def file_of(suite, name)
        own, = suite.instance_method(name).source_location if suite.method_defined?(name, false)
        own&.match?(Session::TEST_FILE) ? own : suite.patchvet_file
      end
    end
  end
end
