-- Parts of Lua that the training never runs. The seed chooses one.
local function compile()
  local lines, size = {}, 0
  for i = 1, 150 do
    lines[i] = ([[
      function f%d(a, b, ...)
        local t = { x = a * %d.5, "text\n", [b] = { ... } } -- a comment
        for k, v in pairs(t) do if k == 0x%x or not v then goto done end end
        repeat a = a // 2 ~ b until a <= 1 and #t > 2
        ::done:: return function() return a .. b end
      end]]):format(i, i, i)
  end
  local source = table.concat(lines, "\n")
  for _ = 1, 20 do
    local dumped = string.dump(assert(load(source)))
    size = size + #string.dump(assert(load(dumped, "dumped", "b")), true)
  end
  return size
end

local function pack()
  local sum = 0
  for i = 1, 1500 do
    local text = utf8.char(0x3b1 + i % 20, 0x4e00 + i, 0x1f600 + i % 50, 97):rep(100)
    local record = string.pack(">i3<ds2", i, i / 7, text:upper():reverse():lower():reverse())
    local number, _, back = string.unpack(">i3<ds2", record)
    sum = (sum << 1 ~ number ~ utf8.len(back) ~ utf8.offset(back, 200)) & 0xffffffff
  end
  return sum
end

local function coroutines()
  local sum = 0
  local closing = setmetatable({}, { __close = function() sum = sum + 1 end })
  local function count(limit)
    local _ <close> = closing
    for i = 1, limit do coroutine.yield(i) end
    error({ limit })
  end
  for i = 1, 5000 do
    local thread = coroutine.create(function(...) return pcall(count, ...) end)
    repeat sum = sum + select("#", coroutine.resume(thread, i % 40))
    until coroutine.status(thread) == "dead"
  end
  return sum
end

print(({ compile, pack, coroutines })[SEED]())
