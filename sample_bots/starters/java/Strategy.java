// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// A card is a rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts.
// Protocol.java lists all that you are told.
// Stdout is for the referee. Send debugging prints to stderr: System.err.println(...)

import java.util.ArrayList;
import java.util.List;

/** One Strategy plays many games in a row. Add fields for whatever you want to remember. */
final class Strategy {
    // Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
    // Call if the claim and your own cards come to more than this share of the rank.
    private final double call = Main.parameter("call", 1);
    // Extra cards to put down when you must lie anyway.
    private final int pad = (int) Main.parameter("pad", 0);

    private Protocol.Game game;

    /** Put down at least one card from your hand. They are all announced as turn.rank. */
    List<String> chooseCards(Protocol.Request turn) {
        List<String> honest = cardsOfRank(turn.hand, turn.rank);
        if (!honest.isEmpty()) return honest;
        // There is no passing, so lie. Idea: give up the card whose rank you will need last.
        return turn.hand.subList(0, Math.min(1 + pad, turn.hand.size()));
    }

    /** Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile. */
    boolean shouldCall(Protocol.Request claim) {
        // A note says why you chose a move. Replays show it, and no opponent gets it.
        if (claim.last) Main.note("If nobody calls, this play wins.");
        // An uncalled last play wins, and a hidden card is always a lie.
        if (claim.last || claim.noticed) return true;
        // Idea: you also know which cards you put on the pile, and who picked them up.
        int held = cardsOfRank(claim.hand, claim.rank).size();
        return held + claim.count > call * 4 * game.rules.decks;
    }

    /** The place to reset what you remember about one game. */
    void startGame(Protocol.Game game) {
        this.game = game;
    }

    /**
     * Hears each public event once, in order, before your next decision or the end of the game.
     * Ignore types that you do not know.
     */
    void observe(Protocol.Event event) {}

    /** Hears everyone's place. */
    void endGame(Protocol.Result result) {}

    private static List<String> cardsOfRank(List<String> hand, String rank) {
        List<String> cards = new ArrayList<>(hand);
        cards.removeIf(card -> !card.startsWith(rank));
        return cards;
    }
}
