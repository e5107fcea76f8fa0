// TEXT spells out a macro's value as a string, for use in assembly.
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
