-- A text index, a shortest-path search and a small expression evaluator.
local state = SEED
local function rand(n)
  state = (state * 48271) % 2147483647
  return state % n + 1
end

local function index()
  local parts, counts, words = {}, {}, {}
  for i = 1, 6000 do
    parts[i] = string.char(96 + rand(9), 96 + rand(9)) .. ("n"):rep(rand(3))
  end
  for word in table.concat(parts, " "):gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
  end
  for word, count in pairs(counts) do words[#words + 1] = ("%s=%d"):format(word:upper(), count) end
  table.sort(words)
  return #table.concat(words, ","):gsub("=%d+", "")
end

local function paths()
  local size, distance, queue, head = 60, { 0 }, { 1 }, 1
  local cost = {}
  for i = 1, size * size do cost[i] = rand(3) end
  while queue[head] do
    local here = queue[head]
    head = head + 1
    for _, step in ipairs({ 1, size, -1, -size }) do
      local there = here + step
      if cost[there] and distance[here] + cost[there] < (distance[there] or math.huge) then
        distance[there] = distance[here] + cost[there]
        table.insert(queue, there)
      end
    end
  end
  return distance[size * size]
end

local Node = {}
Node.__index = Node
local operators = {
  function(a, b) return a + b end,
  function(a, b) return (a * b) % 1009 end,
  function(a, b) return math.max(a, b) / 2 end,
}
local function grow(depth)
  if depth == 0 then return setmetatable({ value = rand(100) }, Node) end
  return setmetatable({ apply = operators[rand(3)], grow(depth - 1), grow(depth - 1) }, Node)
end
function Node:evaluate()
  return self.value or self.apply(self[1]:evaluate(), self[2]:evaluate())
end

for _ = 1, 8 do print(index(), paths(), grow(11):evaluate()) end
