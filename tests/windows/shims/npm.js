// Wine 8 lacks the socket option TCP_KEEPALIVE, without which npm makes no connection.
process.binding("tcp_wrap").TCP.prototype.setKeepAlive = () => 0;
require(process.env.NPM_IN_WINE);
