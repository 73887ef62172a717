// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in Strategy.cs.

using System.Text.Json;

var options = new JsonSerializerOptions { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };
var strategy = new Strategy();

while (Console.ReadLine() is string line)
{
    if (string.IsNullOrWhiteSpace(line)) continue;
    using var document = JsonDocument.Parse(line);
    var message = document.RootElement;
    var reply = Answer(message);
    // Exactly the messages with an id get a reply, whatever their type. The console flushes each line.
    if (message.TryGetProperty("id", out var id))
    {
        reply["id"] = id;
        if (Note.Text != null) reply["note"] = Note.Text;
        Note.Text = null;
        Console.WriteLine(JsonSerializer.Serialize(reply, options));
    }
}

// Passes a message to the strategy, and returns what the reply needs besides its id.
Dictionary<string, object> Answer(JsonElement message)
{
    var type = TypeOf(message);
    if (type is "play" or "challenge" or "game_end")
    {
        foreach (var item in message.GetProperty("events").EnumerateArray())
        {
            // An unknown kind of event may give a known field another type.
            if (TypeOf(item) is "played" or "called" or "foul" or "forfeit" or "out")
                strategy.Observe(Read<Event>(item));
        }
    }
    if (type == "play") return new() { ["cards"] = strategy.ChooseCards(Read<Request>(message)) };
    if (type == "challenge") return new() { ["call"] = strategy.ShouldCall(Read<Request>(message)) };
    if (type == "game_start") strategy.StartGame(Read<Game>(message));
    if (type == "game_end") strategy.EndGame(Read<Result>(message));
    return new();
}

string? TypeOf(JsonElement element) => element.GetProperty("type").GetString();

T Read<T>(JsonElement element) => element.Deserialize<T>(options)!;

/// <summary>Set Note.Text to send it with the reply that you are deciding on.</summary>
static class Note
{
    public static string? Text { get; set; }
}
