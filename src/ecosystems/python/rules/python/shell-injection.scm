; This shell command can hold input, and with it any other command. Pass a list of arguments to
; `subprocess.run` without `shell=True`, or put each value through `shlex.quote`.

((call) @match
  (#calls? @match os.system os.popen subprocess.getoutput subprocess.getstatusoutput
    asyncio.create_subprocess_shell asyncio.subprocess.create_subprocess_shell)
  (#argument-input? @match "0" command cmd))

((call) @match
  (#calls? @match "subprocess.*")
  (#argument-match? @match shell "^(True|1)$")
  (#argument-input? @match "0" args))

([(list . (string) @shell . (string) @flag . (_) @command)
  (tuple . (string) @shell . (string) @flag . (_) @command)] @match
  (#match? @shell "['\"/](ba|da|z)?sh['\"]$")
  (#match? @flag "['\"]-[a-z]*c['\"]")
  (#input? @command))
