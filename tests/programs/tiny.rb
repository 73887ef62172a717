# Plays its first card and never calls.
require "json"
$stdout.sync = true
$stdin.each_line do |line|
  message = JSON.parse(line)
  puts({ id: message["id"], cards: message.fetch("hand", []).first(1), call: false }.to_json) if message["id"]
end
