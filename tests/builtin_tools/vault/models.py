"""What other apps keep beside the shop's own data. Only the SQL tests install it."""

from django.db import models
from django.db.models.functions import Length, Upper


class Member(models.Model):
    email = models.CharField(max_length=50)
    password = models.CharField(max_length=128, db_column="Mdp")
    shouted = models.GeneratedField(
        expression=Upper("password"), output_field=models.CharField(max_length=128), db_persist=True
    )
    reset_code = models.CharField(max_length=50, default="")
    note = models.CharField(max_length=50, default="")
    tokens_left = models.IntegerField(default=3)

    def __str__(self):
        return self.email


class MemberAgain(models.Model):
    """The same column under an innocent name."""

    word = models.CharField(max_length=128, db_column="Mdp")

    class Meta:
        managed = False
        db_table = "vault_member"

    def __str__(self):
        return self.word


class AccessToken(models.Model):
    value = models.CharField(max_length=50, primary_key=True)

    def __str__(self):
        return self.value


class Visit(models.Model):
    made_with = models.ForeignKey(AccessToken, models.CASCADE)
    details = models.JSONField(default=dict)

    def __str__(self):
        return str(self.pk)


class Overview(models.Model):
    """A view."""

    word = models.CharField(max_length=128)

    class Meta:
        managed = False

    def __str__(self):
        return self.word


class Abonne(models.Model):
    """Its key is its only column, and an address."""

    courriel = models.CharField(max_length=100, primary_key=True)

    def __str__(self):
        return self.courriel


class Pays(models.Model):
    iso = models.CharField(max_length=2, primary_key=True)

    def __str__(self):
        return self.iso


class Commande(models.Model):
    """Nothing in it has an English name."""

    name = models.CharField(max_length=50, db_column="nom")
    mot_de_passe = models.CharField(max_length=50)
    naissance = models.DateField()
    extras = models.JSONField()
    jeton = models.UUIDField()
    longueur = models.GeneratedField(
        expression=Length("mot_de_passe"), output_field=models.IntegerField(), db_persist=True
    )
    abonne = models.ForeignKey(Abonne, models.CASCADE)
    pays = models.ForeignKey(Pays, models.CASCADE)
    quantite = models.IntegerField()
    reglee = models.BooleanField()
    etat = models.CharField(max_length=9, choices=[("livree", "Livrée")])
    passee_le = models.DateTimeField()

    def __str__(self):
        return self.name
