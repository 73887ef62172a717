// What the referee tells your bot. Seats count from 0 in turn order.
// A card is a rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts.

/// <summary>A game as it starts.</summary>
record Game(
    int Seat, // yours
    string[] Players, // names by seat
    int First, // the seat that opens
    string[] Hand,
    int?[] HandSizes, // by seat; null where hidden
    long Seed, // for your own randomness
    Rules Rules,
    Limits Limits);

record Rules(
    int Decks,
    int MaxTurns,
    bool PlayOn, // play goes on for second place and beyond
    bool HonestCount, // false if a play may hide extra cards
    double Notice, // the chance of noticing each hidden card
    bool DrawPile); // true with two seats

/// <summary>The time for each decision, and a reserve for the whole game.</summary>
record Limits(int MoveMs, int BankMs);

/// <summary>Asks you to play, or whether to call.</summary>
record Request(
    int Seat, // yours
    char Rank, // required of you, or claimed by the player
    string[] Hand,
    int?[] HandSizes, // by seat; null where hidden
    int Pile,
    int TurnsLeft,
    int TimeMs,
    // Only when you are asked whether to call:
    int Player,
    int Count,
    bool Last, // the play emptied their hand
    bool Noticed); // you saw a hidden card

/// <summary>Something that happened in public. Fields that its type lacks are zero or null.</summary>
record Event(
    string Type, // played, called, foul, forfeit or out
    int Player,
    char Rank, // played
    int Count, // played
    int Caller, // called
    bool Lie, // called
    int Taker, // called
    string[]? Cards, // called, foul: those turned over
    int Taken, // called, foul: how many were picked up
    bool Drew, // called, foul: they came from the draw pile
    string? Reason); // foul, forfeit

/// <summary>Places are by seat, and 1 is the winner.</summary>
record Result(int[] Places);
