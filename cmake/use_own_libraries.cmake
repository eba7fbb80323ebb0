# Makes an installed PROGRAM look for libraries beside itself only: conda's compiler puts its own environment first.
file(RPATH_SET FILE ${PROGRAM} NEW_RPATH "$ORIGIN/../libexec/convoy/lib")
