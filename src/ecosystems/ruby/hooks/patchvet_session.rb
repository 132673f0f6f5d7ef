# frozen_string_literal: true

module Patchvet
  # Writes the events of the test protocol.
  module Report
    PIECE = /.{1,600}/m.freeze # Even when escaped, it fits in one atomic write.

    class << self
      def open(path)
        @pipe = File.open(path, 'ab')
        @pipe.sync = true
      end

      def emit(event, **fields)
        *pieces, last = json(event: event, worker: worker, **fields).scan(PIECE)
        return @pipe.write("#{last}\n") if pieces.empty?

        pieces.each { |text| write_part(text: text, more: true) }
        write_part(text: last)
      end

      def utf8(text)
        text.to_s.dup.force_encoding(Encoding::UTF_8).scrub
      end

      private

      def worker
        Thread.current == Thread.main ? $$.to_s : "#{$$}.#{Thread.current.object_id}"
      end

      def write_part(**fields)
        @pipe.write("#{json(event: 'part', worker: worker, **fields)}\n")
      end

      # Not by the json library, which would add `to_json` to the objects under test.
      def json(value)
        case value
        when Hash then "{#{value.compact.map { |pair| pair.map { json(_1) }.join(':') }.join(',')}}"
        when Array then "[#{value.map { json(_1) }.join(',')}]"
        when Integer, true, false then value.to_s
        else %("#{utf8(value).gsub(/["\\\x00-\x1f]/) { |char| format('\u%04x', char.ord) }}")
        end
      end
    end
  end

  # What all frameworks share: the orders, ids, selection, and what is said of an exception.
  module Session
    VARIABLES = ENV.select { |name, _| name.start_with?('PATCHVET_') }.freeze
    WORKSPACE = Report.utf8("#{VARIABLES['PATCHVET_WORKSPACE']}/").freeze
    FIRST_FOLDER = Dir.pwd.freeze
    TEST_FILE = %r{(\A|/)(test|spec)_(?!helper)[^/]*\z|_(test|spec)(\.rb)?\z}.freeze
    MOST_FRAMES = 16

    class << self
      # The file that is being loaded or run. Empty between files.
      attr_reader :place

      # Makes this the process that reports. A runner that its tests start stays silent.
      def claim
        return if @pid

        @pid = $$
        VARIABLES.each_key do |name|
          ENV.delete(name)
          ::Bundler::ORIGINAL_ENV.delete(name) if defined?(::Bundler::ORIGINAL_ENV)
        end
        Report.open(VARIABLES['PATCHVET_REPORT'])
        @orders = read_orders
        @uses = Hash.new(0)
        watch(@orders['stack_at'] / 1000.0) if @orders['stack_at'].positive?
      end

      # Wraps a framework's run. Without the `end`, Patchvet blames the test that was under way.
      def run
        claim
        @running = true
        enter(nil)
        outcome = yield
        @running = false
        @finished = true
        Report.emit('end')
        outcome
      end

      def running?
        @running
      end

      def canary?
        @orders['canary']
      end

      def enter(file)
        @place = file ? relative(file) : ''
        Report.emit('enter', id: @place)
      end

      # Tests with the same names are numbered, so ask in the order of their definition.
      def id_for(file, *names)
        id = [relative(file), *names.map { |name| Report.utf8(name).strip }].join('::')
        id = id.gsub(/[[:cntrl:]]+/, ' ').gsub(/:0x\h{8,}/, '') # An object's address varies.
        (@uses[id] += 1) == 1 ? id : "#{id}##{@uses[id]}"
      end

      def selected?(id)
        wanted.empty? || wanted.key?('') || wanted.key?(id) ||
          id.enum_for(:scan, %r{::|/|\[}).any? { wanted.key?(Regexp.last_match.pre_match) }
      end

      def list(ids)
        Report.emit('listed', ids: ids, complete: true, canary: canary?)
      end

      # The fields of a failure.
      def describe(error, assertion: false)
        { status: 'failed', kind: assertion ? 'assertion' : kind_of(error), exception: error.class,
          exit_code: (error.status if error.is_a?(SystemExit)),
          message: Report.utf8(error.message).strip[0, 16_000], frames: frames(error.backtrace) }
      end

      def problem(error)
        Report.emit('problem', id: place, **describe(error))
      end

      # As the process exits, with the exception that ends it.
      def leave(error)
        died = error && !error.is_a?(SystemExit)
        if died && !@pid && $PROGRAM_NAME.match?(TEST_FILE)
          claim
          enter($PROGRAM_NAME)
        elsif died && !@pid && missing_gem?(error)
          claim # The output would end with a stack, and not with the gem's name.
          enter(nil)
          problem(error)
          return Report.emit('end')
        end
        return unless @pid == $$

        Report.emit('cause', **describe(error)) if died
        # Part of a suite cannot reach the coverage that SimpleCov may demand of the whole.
        exit if @finished && !died && !wanted.empty?
      end

      private

      # In another process, for the same reason as Report.json.
      def read_orders
        script = 'print Marshal.dump(JSON.parse(File.read(ARGV[0], encoding: "UTF-8")))'
        command = [RbConfig.ruby, '--disable-gems', '-rjson', '-e', script]
        dump = IO.popen({ 'RUBYOPT' => nil }, [*command, VARIABLES['PATCHVET_ORDERS']], &:read)
        Marshal.load(dump) # rubocop:disable Security/MarshalLoad
      end

      def wanted
        @wanted ||= begin
          exact, only, required = @orders.values_at('exact', 'only', 'required')
          (exact.empty? && only.any? ? only + required : exact).to_h { |name| [name, true] }
        end
      end

      def absolute(file)
        Report.utf8(File.expand_path(file, FIRST_FOLDER))
      end

      def relative(file)
        absolute(file).delete_prefix(File.join(WORKSPACE, @orders['project'], ''))
      end

      def missing_gem?(error)
        defined?(::Bundler::GemNotFound) && error.is_a?(::Bundler::GemNotFound)
      end

      def kind_of(error)
        case error
        when SystemExit then 'exit'
        when LoadError, method(:missing_gem?) then 'dependency'
        when NoMemoryError then 'limit'
        else 'exception'
        end
      end

      def frames(backtrace)
        places = Array(backtrace).filter_map do |line|
          found = Report.utf8(line).match(/\A([^<].*?):(\d+)(?::in [`'](.*)')?\z/)
          [absolute(found[1]), found[2].to_i, found[3].to_s] if found
        end
        own = places.select { |path, _| path.start_with?(WORKSPACE) && !path.include?('/gems/') }
        # A built-in method has the line of its caller.
        own.reverse.uniq { |path, line| [path, line] }.last(MOST_FRAMES)
      end

      # Near the time limit, keeps saying where the tests are.
      def watch(from)
        delay = [from - Process.clock_gettime(Process::CLOCK_REALTIME), 0].max
        Thread.new do
          sleep(delay)
          loop do
            Report.emit('stack', worker: @pid.to_s, frames: frames(Thread.main.backtrace))
            sleep(0.2)
          end
        end
      end
    end
  end
end
