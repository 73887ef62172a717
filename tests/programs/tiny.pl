#!/usr/bin/perl
# Plays its first card and never calls.
$| = 1;
while (<STDIN>) {
    my ($id) = /"id":(\d+)/ or next;
    my ($card) = /"hand":\["(..)"/;
    print qq({"id":$id,"cards":["$card"],"call":false}\n);
}
