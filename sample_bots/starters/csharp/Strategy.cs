// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// Protocol.cs lists all that you are told.
// Stdout is for the referee. Send debugging prints to stderr: Console.Error.WriteLine(...)

/// <summary>One Strategy plays many games in a row. Add fields for whatever you want to remember.</summary>
class Strategy
{
    // Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
    // Call if the claim and your own cards come to more than this share of the rank.
    private readonly double call = Parameter("call", 1);
    // Extra cards to put down when you must lie anyway.
    private readonly int pad = (int)Parameter("pad", 0);

    private int decks = 1;

    /// <summary>Put down at least one card from your hand. They are all announced as turn.Rank.</summary>
    public string[] ChooseCards(Request turn)
    {
        var honest = turn.Hand.Where(card => card[0] == turn.Rank).ToArray();
        if (honest.Length > 0) return honest;
        // There is no passing, so lie. Idea: give up the card whose rank you will need last.
        return turn.Hand.Take(1 + pad).ToArray();
    }

    /// <summary>Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile.</summary>
    public bool ShouldCall(Request claim)
    {
        // A note says why you chose a move. Replays show it, and no opponent gets it.
        if (claim.Last) Note.Text = "If nobody calls, this play wins.";
        // An uncalled last play wins, and a hidden card is always a lie.
        if (claim.Last || claim.Noticed) return true;
        // Idea: you also know which cards you put on the pile, and who picked them up.
        var held = claim.Hand.Count(card => card[0] == claim.Rank);
        return held + claim.Count > call * 4 * decks;
    }

    /// <summary>The place to reset what you remember about one game.</summary>
    public void StartGame(Game game) => decks = game.Rules.Decks;

    /// <summary>Hears each public event once, in order, before your next decision or the end.</summary>
    public void Observe(Event happened) { }

    /// <summary>Hears everyone's place.</summary>
    public void EndGame(Result result) { }

    /// <summary>The number in the argument name=value, if there is one.</summary>
    private static double Parameter(string name, double fallback) =>
        Environment.GetCommandLineArgs().LastOrDefault(word => word.StartsWith(name + "=")) is string given
            ? double.Parse(given[(name.Length + 1)..], System.Globalization.CultureInfo.InvariantCulture)
            : fallback;
}
