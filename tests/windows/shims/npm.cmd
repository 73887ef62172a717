@rem npm's own npm.cmd uses FOR /F in a way that Wine's cmd cannot follow.
@node "%~dp0npm.js" %*
