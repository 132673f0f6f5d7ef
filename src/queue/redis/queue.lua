-- The changes to one lane, each of which is atomic. Times are the server's.
-- Arguments: the lane's name (LANE below), an operation, and that operation's own.
--
--   LANE:of:KEY    a stream of one key's messages, read by the consumer group
--   LANE:turns     the keys that have undelivered messages, by whose turn it is
--   LANE:waiting   the places that nobody holds, by when they were sent
--   LANE:delayed   those of them that were given back, by when they are offered again
--   LANE:leases    the places that are held, by when their holder may be doubted
--   LANE:doubted   the places whose holder is doubted, by when they may be taken over
--   LANE:dead      a stream of dead letters
--
-- A place is "ENTRY-ID KEY". Each delivery is a consumer of its own, named by its token, and the
-- group's count of deliveries is the count of attempts.

local lane = ARGV[1]
local turns, waiting, dead = lane .. ':turns', lane .. ':waiting', lane .. ':dead'
local delayed, leases, doubted = lane .. ':delayed', lane .. ':leases', lane .. ':doubted'
local group, nobody = 'workers', 'nobody'
local call = redis.call
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function stream_of(key) return lane .. ':of:' .. key end
local function sent_time(place) return tonumber(place:match('^%d+')) end
local function due_in(set) return call('ZRANGEBYSCORE', set, '-inf', now) end

-- Only spares the takers a short wait. Redis undoes nothing of a script that fails, so a user who
-- may not publish would send a message again with each try.
local function ring() redis.pcall('PUBLISH', lane, '') end

local function last_turn()
  return (call('ZRANGE', turns, -1, -1, 'WITHSCORES')[2] or 0) + 1
end

-- Nil unless the group has delivered the message and it is not yet acknowledged.
local function delivery_at(place)
  local id, key = place:match('^(%S+) (.*)$')
  local stream = stream_of(key)
  local pending = redis.pcall('XPENDING', stream, group, id, id, 1)[1]
  return pending and
    {place = place, id = id, key = key, stream = stream, holder = pending[2], attempts = pending[4]}
end

local function hand_over(delivery, holder, attempts)
  local entry = call('XCLAIM', delivery.stream, group, holder, 0, delivery.id,
    'RETRYCOUNT', attempts)[1]
  if delivery.holder ~= nobody then
    call('XGROUP', 'DELCONSUMER', delivery.stream, group, delivery.holder)
  end
  return entry
end

local function take_due(set, token)
  while true do
    local place = call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, 1)[1]
    if not place then return nil end
    call('ZREM', set, place)
    local delivery = delivery_at(place)
    local entry = delivery and hand_over(delivery, token, delivery.attempts + 1)
    if entry then return {place, delivery.attempts + 1, entry[2]} end
    call('ZREM', waiting, place) -- Someone has deleted it from the stream.
  end
end

local function take_new(token)
  while true do
    local key = call('ZRANGE', turns, 0, 0)[1]
    if not key then return nil end
    local stream = stream_of(key)
    if call('EXISTS', stream) == 1 then
      local read = call('XREADGROUP', 'GROUP', group, token, 'COUNT', 1, 'STREAMS', stream, '>')
      if read then
        call('ZADD', turns, last_turn(), key)
        local entry = read[1][2][1]
        return {entry[1] .. ' ' .. key, 1, entry[2]}
      end
      call('XGROUP', 'DELCONSUMER', stream, group, token)
    end
    call('ZREM', turns, key)
  end
end

local operations = {}

-- For the same reason, a user who lacks another right must not start. Redis 6 cannot tell.
function operations.check()
  if not rawget(redis, 'acl_check_cmd') then return 1 end
  local stream = stream_of('')
  for _, command in ipairs({
    {'EXISTS', stream}, {'DEL', stream}, {'XLEN', stream}, {'XDEL', stream, 0},
    {'XADD', stream, '*', 'id', ''}, {'XADD', dead, '*', 'id', ''}, {'XACK', stream, group, 0},
    {'XPENDING', stream, group}, {'XCLAIM', stream, group, nobody, 0, 0},
    {'XGROUP', 'CREATE', stream, group, 0}, {'XGROUP', 'DELCONSUMER', stream, group, nobody},
    {'XREADGROUP', 'GROUP', group, nobody, 'STREAMS', stream, '>'},
    {'ZADD', waiting, 0, ''}, {'ZREM', leases, ''}, {'ZCARD', doubted},
    {'ZRANGE', turns, 0, 0}, {'ZRANGEBYSCORE', delayed, 0, 0},
  }) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM the user may not run ' .. command[1] .. ' on ' .. lane .. ':*')
    end
  end
  return 1
end

function operations.send(key, id, body, failure)
  local stream = stream_of(key)
  if call('EXISTS', stream) == 0 then call('XGROUP', 'CREATE', stream, group, 0, 'MKSTREAM') end
  local entry = call('XADD', stream, '*', 'id', id, 'key', key, 'body', body, 'failure', failure)
  call('ZADD', waiting, sent_time(entry), entry .. ' ' .. key)
  call('ZADD', turns, 'NX', last_turn(), key)
  ring()
  return 1
end

-- Gives the place, the attempt and the entry's fields; or nothing.
function operations.take(token, half_lease, new_first)
  for _, place in ipairs(due_in(leases)) do
    call('ZREM', leases, place)
    call('ZADD', doubted, now + half_lease, place)
  end
  local taken = take_due(doubted, token)
    or new_first == '1' and take_new(token)
    or take_due(delayed, token) or take_new(token)
  if not taken then return {} end
  call('ZREM', waiting, taken[1])
  call('ZADD', leases, now + half_lease, taken[1])
  return taken
end

-- An operation on a place, which gives 0 to all but the holder. It starts with ZREM, so that a full
-- server can still be emptied: that refuses only a script's first write.
local function for_holder(change)
  return function(place, token, ...)
    local delivery = delivery_at(place)
    if not delivery or delivery.holder ~= token then return 0 end
    call('ZREM', leases, place)
    call('ZREM', doubted, place)
    change(delivery, ...)
    return 1
  end
end

operations.renew = for_holder(function(delivery, half_lease)
  call('ZADD', leases, now + half_lease, delivery.place)
  -- For those who watch the group with XPENDING: the message is not idle.
  call('XCLAIM', delivery.stream, group, delivery.holder, 0, delivery.id, 'JUSTID')
end)

operations.remove = for_holder(function(delivery)
  call('XACK', delivery.stream, group, delivery.id)
  call('XDEL', delivery.stream, delivery.id)
  call('XGROUP', 'DELCONSUMER', delivery.stream, group, delivery.holder)
  if call('XLEN', delivery.stream) == 0 then
    call('DEL', delivery.stream)
    call('ZREM', turns, delivery.key)
  end
end)

operations.release = for_holder(function(delivery, attempts, delay)
  hand_over(delivery, nobody, attempts)
  call('ZADD', waiting, sent_time(delivery.place), delivery.place)
  call('ZADD', delayed, now + delay, delivery.place)
  ring()
end)

function operations.bury(kept, key, id, body, failure, attempts, given_up)
  return call('XADD', dead, 'MINID', now - kept, '*', 'id', id, 'key', key, 'body', body,
    'failure', failure, 'attempts', attempts, 'time', given_up)
end

-- Gives how many wait, are held and are dead, and the oldest one's wait.
function operations.depth()
  local oldest = tonumber(call('ZRANGE', waiting, 0, 0, 'WITHSCORES')[2] or now)
  local abandoned, held = 0, 0
  for _, set in ipairs({leases, doubted}) do
    local due = due_in(set)
    for _, place in ipairs(due) do oldest = math.min(oldest, sent_time(place)) end
    abandoned, held = abandoned + #due, held + call('ZCARD', set) - #due
  end
  return {call('ZCARD', waiting) + abandoned, held, call('XLEN', dead), math.max(0, now - oldest)}
end

return operations[ARGV[2]](unpack(ARGV, 3))
