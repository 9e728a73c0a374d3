"""The numbers behind the plots of a sum of terms."""
