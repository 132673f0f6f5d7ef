# frozen_string_literal: true

module Patchvet
  # Reports the examples of RSpec 3.
  module RSpecHooks
    # Prepended to RSpec's class of this name, as are the next two.
    module Runner
      def run(*)
        return super if Session.running?

        @patchvet_reports = true
        Session.run { super }
      end

      def run_specs(groups)
        return super unless @patchvet_reports

        RSpecHooks.prepare
        super(Session.canary? ? [*groups, RSpecHooks.canary] : groups)
      end
    end

    # Keeps a spec file that fails to load from hiding the others.
    module Configuration
      private

      def load_file_handling_errors(method, file)
        return super unless method == :load && Session.running?

        Session.enter(file)
        super
        ::RSpec.world.wants_to_quit = false
        Session.enter(nil)
      end
    end

    # Hears of errors in loading, and in hooks around a group or the suite.
    module Reporter
      def notify_non_example_exception(error, *)
        Session.problem(error) if Session.running?
        super
      end
    end

    class << self
      def prepare
        world = ::RSpec.world
        @ids = {}.compare_by_identity
        world.all_examples.each { |example| @ids[example] = id_of(example) }
        chosen = world.all_example_groups.flat_map do |group|
          group.filtered_examples.keep_if { |example| Session.selected?(@ids[example]) }
        end
        Session.list(chosen.map { |example| @ids[example] })
        ::RSpec.configuration.force(fail_fast: false) # An old failure would hide the new ones.
        ::RSpec.configuration.backtrace_exclusion_patterns << /patchvet_\w+\.rb/
        world.reporter.register_listener(self, :example_group_started, :example_started,
                                         :example_finished)
      end

      def example_group_started(notice)
        Session.enter(notice.group.metadata[:rerun_file_path]) if notice.group.top_level?
      end

      def example_started(notice)
        Report.emit('start', id: @ids[notice.example] ||= id_of(notice.example))
      end

      def example_finished(notice)
        example = notice.example
        outcomes(example).each { |fields| Report.emit('result', id: @ids[example], **fields) }
      end

      # A group that runs unseen by the formatters. It fails as long as each expectation still can.
      def canary
        group = ::RSpec::Core::ExampleGroup.describe('canary')
        example = group.example('fails') do
          checks = [-> { expect(1).to eq(2) }, -> { expect(1).not_to eq(1) },
                    -> { expect(false).to be(true) }, -> { expect { nil }.to raise_error(IOError) }]
          raise 'as it must' if checks.all? { |check| RSpecHooks.fails?(&check) }
        end
        ::RSpec.world.example_groups.delete(group)
        ::RSpec.world.filtered_examples[group] = [example]
        group.define_singleton_method(:run) do |_reporter|
          super()
          Report.emit('canary', status: RSpecHooks.outcomes(example).first[:status])
          true
        end
        group
      end

      def fails?
        yield
        false
      rescue ::RSpec::Expectations::ExpectationNotMetError
        true
      end

      # One for each failure, since hooks and `aggregate_failures` can add their own.
      def outcomes(example)
        result = example.execution_result
        return failures(result.exception) if result.status == :failed
        return [{ status: 'passed' }] if result.status == :passed

        [{ status: 'skipped', message: result.pending_message,
           exception: result.pending_exception ? 'xfail' : 'skip' }]
      end

      private

      def failures(error)
        parts = error.respond_to?(:all_exceptions) ? error.all_exceptions : []
        return parts.flat_map { |part| failures(part) } if parts.any?

        name = error.class.name.to_s
        fields = Session.describe(error, assertion: name.start_with?('RSpec::'))
        [name.end_with?('PendingExampleFixedError') ? fields.merge(exception: 'xpass') : fields]
      end

      def id_of(example)
        groups = example.example_group.parent_groups.reverse.map(&:description)
        title = example.metadata[:description].to_s
        Session.id_for(example.metadata[:rerun_file_path], *groups,
                       title.empty? ? first_line(example.metadata) : title)
      end

      # RSpec words the title of `it { ... }` only as it runs.
      def first_line(metadata)
        path = metadata[:absolute_file_path]
        (@lines ||= {})[path] ||= File.file?(path) ? File.readlines(path) : []
        @lines[path][metadata[:line_number] - 1]
      end
    end
  end
end
