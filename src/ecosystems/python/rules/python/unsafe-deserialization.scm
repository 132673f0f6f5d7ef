; Loading this format can run code that is hidden in the data. Use `json`, or `yaml.safe_load`.

((call) @match
  (#calls? @match pickle.load pickle.loads pickle.Unpickler cPickle.load cPickle.loads
    _pickle.load _pickle.loads dill.load dill.loads cloudpickle.load cloudpickle.loads
    marshal.load marshal.loads jsonpickle.decode yaml.unsafe_load yaml.unsafe_load_all)
  (#not-argument-match? @match "0" "\\.dumps\\(\\)$"))

((call) @match
  (#calls? @match yaml.load yaml.load_all)
  (#not-argument-match? @match "1" "Safe|Base")
  (#not-argument-match? @match Loader "Safe|Base"))

((call) @match (#calls? @match numpy.load) (#argument-match? @match allow_pickle "^True$"))

((call) @match (#calls? @match torch.load) (#argument-match? @match weights_only "^False$"))

; These take a path, which is most often that of the program's own file.
((call) @match
  (#calls? @match shelve.open joblib.load pandas.read_pickle)
  (#set! severity warning))
