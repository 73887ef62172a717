#!/usr/bin/perl
# Far quicker to start than a sample. It plays the truth where it can, and takes its luck from the seed.
$| = 1;
while (<STDIN>) {
    srand $1 if /"seed":(\d+)/;
    my ($id) = /"id":(\d+)/ or next;
    my ($rank) = /"rank":"(.)"/;
    my @hand = (/"hand":\[([^\]]*)\]/)[0] =~ /"(..)"/g;
    my @true = grep { substr($_, 0, 1) eq $rank } @hand;
    my $cards = join '","', @true ? @true : $hand[rand @hand];
    my $call = /"last":true/ || rand() < 0.03 ? "true" : "false";
    print qq({"id":$id,"cards":["$cards"],"call":$call}\n);
}
